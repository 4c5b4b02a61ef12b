// bandolier::Pool<T>: a C++17 wrapper for bandolier.h, whose rules on overlapping calls and on who
// may touch an object hold here too. MIT OR Apache-2.0.
//
// Misses are ordinary, and are return values: an exhausted pool gives an empty lease or a null
// handle, and a stale handle gives false, nullptr or nullopt. Anything else throws bandolier::Error,
// or prints its message and aborts if exceptions are turned off.
//
// No exception unwinds through the library. One from T's constructor, an initialiser or a timer
// handler reaches the caller. The hooks in Options run inside destructors and unrelated calls, so
// they are like destructors: if one throws, std::terminate is called. The same goes for ~T.
//
// The wrapper's own memory comes from operator new, not from bandolier_set_allocator: the factory, the
// hooks, and the vectors from View::split and Snapshot::to_bytes.

#ifndef BANDOLIER_HPP
#define BANDOLIER_HPP

// Some engines define `new` as a macro. Other common ones, such as `check` and `max`, are not used here.
#pragma push_macro("new")
#undef new

#include "bandolier/pool.hpp"

#pragma pop_macro("new")

#endif // BANDOLIER_HPP
