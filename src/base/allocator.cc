#include "base/allocator.h"

#include <malloc.h>
#include <mimalloc.h>

// Parsing and binding a query is mostly small allocations, so `new` is mimalloc's in the whole process, DuckDB
// included. A sanitizer brings its own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#include <mimalloc-new-delete.h>  // IWYU pragma: keep
#endif

namespace kyanite {

void ReturnFreedMemory() {
  mi_collect(true);
  malloc_trim(0);
}

}  // namespace kyanite
