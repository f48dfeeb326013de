#include "source/lake/uri.h"

#include <algorithm>

#include "base/names.h"

namespace kyanite::source {

std::string PathOfUri(const std::string& uri) {
  const size_t colon = uri.find(':');
  const std::string scheme = uri.starts_with('/') || colon == std::string::npos ? "" : uri.substr(0, colon);
  std::string path = scheme == "file" ? uri.substr(std::min(uri.find_first_not_of('/', colon + 1), uri.size()) - 1)
                     : scheme == "s3a" || scheme == "s3n" ? "s3" + uri.substr(colon)
                                                          : uri;
  if (!path.starts_with('/') && !IsRemote(path)) {
    throw UserError(ErrorCode::kNotSupported, "Cannot read {}: Kyanite reads local files, s3:// and hdfs://.", uri);
  }
  path.resize(path.find_last_not_of('/') + 1);
  return path;
}

UserError Unsupported(const std::string& path, std::string_view what) {
  return {ErrorCode::kNotSupported, "{} has {:.300}, which Kyanite does not read.", path, what};
}

}  // namespace kyanite::source
