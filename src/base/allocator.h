#pragma once

namespace kyanite {

/// Gives the memory that has been freed back to the system.
void ReturnFreedMemory();

}  // namespace kyanite
