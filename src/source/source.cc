#include "source/source.h"

#include <algorithm>

#include "base/error.h"
#include "model/connection.h"
#include "source/copy/copy_source.h"
#include "source/files/file_source.h"
#include "source/files/file_version.h"
#include "source/hive/hive_source.h"
#include "source/lake/lake_source.h"
#include "source/lake/rest_catalog.h"
#include "storage/files.h"

namespace kyanite::source {

SourceKind KindOf(const catalog::ProjectTable& table) {
  if (!table.connection) {
    return table.definition.sql                         ? SourceKind::kView
           : table.table && !table.table->state.empty() ? SourceKind::kLake
                                                        : SourceKind::kFiles;
  }
  const model::Address address = model::AddressOf(*table.connection);
  return address.is_database()                           ? SourceKind::kDatabase
         : address.kind == model::ConnectionKind::kKafka ? SourceKind::kTopic
         : address.kind == model::ConnectionKind::kHive  ? SourceKind::kHive
                                                         : SourceKind::kLake;
}

std::unique_ptr<Source> OpenSource(const catalog::ProjectTable& table, SourceOptions options) {
  if (table.copy) {
    return OpenCopy(table.copy, options.data_root);
  }
  if (table.connection) {
    return (KindOf(table) == SourceKind::kHive ? OpenHiveTable : OpenRestTable)(*table.connection,
                                                                                table.definition.table->text);
  }
  std::unique_ptr<Source> lake = OpenLakeTable(table.definition, options.is_applied ? nullptr : table.table.get());
  return lake ? std::move(lake) : std::make_unique<FileSource>(table.definition, std::move(options.archived));
}

std::vector<Piece> ListPieces(const model::TableDefinition& table) {
  const FileSource source(table, {});
  ThreadPool alone(1);
  return source.Identify(source.Look().files, {}, alone).pieces;
}

Fate FateOf(const Piece& piece) {
  const std::optional<FileStamp> now = storage::StampOf(std::string(FileOf(piece.path)));
  ThreadPool alone(1);
  return !now ? Fate::kGone : WasSeenAs(piece, *now) || Holds(*now, piece, alone) ? Fate::kSame : Fate::kChanged;
}

void RefuseChanges(std::span<const Piece> pieces, std::string_view reader) {
  for (const Piece& piece : pieces) {
    if (piece.is_listed && piece.modified_ns == 0) {
      continue;
    }
    const std::string file(FileOf(piece.path));
    const std::optional<FileStamp> now = storage::StampOf(file);
    // Rows that are appended meanwhile lie beyond a range.
    const bool is_same = now && (WasSeenAs(piece, *now) || (RangeOf(piece.path) && FateOf(piece) == Fate::kSame));
    if (!is_same) {
      throw UserError(ErrorCode::kConflict, "The source changed during the {}: {} {}. {} again.", reader, file,
                      now ? "has changed" : "is gone", reader == "build" ? "Build" : "Ask");
    }
  }
}

}  // namespace kyanite::source
