// A host that unloads its game code, and loads a new build under the same name.
// Usage: reload PATH FIRST_BUILD SECOND_BUILD

#include "check.h"
#include <bandolier.hpp>

#include <dlfcn.h>
#include <filesystem>

int main(int argc, char **argv) {
    CHECK(argc == 4);
    bandolier::Pool<int> pool([]() -> int { throw 100; });
    for (int build = 1; build <= 2; build++) {
        std::filesystem::remove(argv[1]);
        std::filesystem::copy_file(argv[1 + build], argv[1]);
        void *game = dlopen(argv[1], RTLD_NOW);
        CHECK(game != nullptr);
        const auto play = reinterpret_cast<int (*)(bandolier::Pool<int> &)>(dlsym(game, "play"));
        CHECK(play(pool) == build);
        CHECK(dlclose(game) == 0 && dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr);
    }
}
