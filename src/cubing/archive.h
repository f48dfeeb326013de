#pragma once

#include <map>
#include <string>

#include "catalog/project.h"
#include "cubing/read/source_reader.h"
#include "model/table.h"

// A frozen segment outlives its files, so a file with rows in its range may bring late rows, which count, or rows that
// it has already, which must not count twice: an archived file may be put back, touched, renamed, exported again or
// compacted with others. Digests of the rows, taken while the files are there, tell the two apart. They also spare a
// segment that keeps a lookup's old values from being built again for a file whose rows are the same.

namespace kyanite::cubing {

struct ArchiveReader {
  const model::Star& star;  ///< With the types that `facts` has now.
  const model::Table& facts;
  SourceReader& sql;
  size_t threads;
};

/// Whether the range cannot be built again as it is: it is frozen, or its rows were joined to lookups that are gone.
[[nodiscard]] bool IsIrreplaceable(std::span<const catalog::SegmentPointer> stack);

/// Whether such a range has lost a file, so that RecogniseFiles may have something to do.
[[nodiscard]] bool HasLostFiles(const catalog::ProjectModel& model, std::span<const Piece> files);

/// Puts files in the place of the lost ones whose rows they have. Returns, by a frozen range's first day, why the rows
/// of some file can be taken neither for those nor for late ones.
std::map<model::Day, std::string> RecogniseFiles(catalog::ProjectModel& model, const ArchiveReader& reader);

/// Takes the digests that the model's irreplaceable ranges lack and whose files are there, and drops those that no
/// range needs. Returns whether it changed the ledger.
bool DigestFiles(const catalog::ProjectModel& model, catalog::Ledger& ledger, const ArchiveReader& reader);

}  // namespace kyanite::cubing
