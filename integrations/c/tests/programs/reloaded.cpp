// Game code that reload.cpp loads, in two builds. It uses as much of the header as it can.

#include <bandolier.hpp>

template class bandolier::Pool<int>;
template class bandolier::View<int>;
template class bandolier::Snapshot<int>;

// Returns its build, if exceptions reach it both from its own pool and from the host's.
extern "C" int play(bandolier::Pool<int> &hosts) {
    bandolier::Pool<int> own([]() -> int { throw BUILD; });
    int sum = 0;
    for (auto *pool : {&own, &hosts}) {
        try {
            pool->spawn([](int &) {});
        } catch (int thrown) {
            sum += thrown;
        }
    }
    return sum - 100;
}
