// A plug-in that links the static library, in C or C++. It must export its one function and nothing else.

#include <bandolier.h>

#ifdef __cplusplus
extern "C"
#endif
size_t plugin_count(bandolier_pool *pool) {
    size_t reclaimed = 0;
    bandolier_collect(pool, &reclaimed);
    return reclaimed;
}
