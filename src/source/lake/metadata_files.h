#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "source/lake/uri.h"
#include "source/layout.h"

// Reading the files in which lake tables describe themselves. Faults are UserErrors that name the file.

namespace kyanite::source {

using Json = nlohmann::ordered_json;
using RecordVisitor = std::function<void(Json record)>;

/// Throws nlohmann's exceptions, and UserError for one that nests too deep.
[[nodiscard]] Json ParseJson(std::string_view text);
/// It may be in gzip's format.
[[nodiscard]] Json ReadJson(const std::string& path);

/// Leaves out the members that `skipped` names. Bytes are binary values.
void ReadAvro(const std::string& path, std::span<const std::string_view> skipped, const RecordVisitor& visit);
/// With the leaf columns for whose dotted path `is_wanted` holds, and without null members. A map is an object.
void ReadParquet(const std::string& path, const std::function<bool(const std::string&)>& is_wanted,
                 const RecordVisitor& visit);

/// `codec` is one of Avro's names, or gzip.
[[nodiscard]] std::string Decompress(std::string_view bytes, std::string_view codec, const std::string& path);

[[nodiscard]] UserError Damaged(const std::string& path, std::string_view cause);

/// Turns the exceptions for a missing or mistyped member into a fault of `path`.
template <typename Read>
auto Reading(const std::string& path, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    throw Damaged(path, error.what());
  }
}

/// Adds those that it does not have yet, and forgets the oldest beyond a limit.
void AddRewrites(std::vector<Rewrite>& all, std::span<const Rewrite> added);

/// A piece that a compaction has removed or added.
struct RewrittenPiece {
  uint64_t version = 0;
  bool is_added = false;
  std::string partition;
};

/// One for each partition, where each has both kinds of piece; else one for all.
[[nodiscard]] std::vector<Rewrite> RewritesOf(std::span<const RewrittenPiece> pieces);

}  // namespace kyanite::source
