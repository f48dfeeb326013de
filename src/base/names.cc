#include "base/names.h"

#include <fmt/format.h>

#include <random>

#include "base/text.h"

namespace kyanite {

std::string UniqueSuffix() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

bool IsCompressed(const std::string& path) {
  const std::string name = Lower(path);
  return name.ends_with(".gz") || name.ends_with(".zst");
}

bool IsRemote(std::string_view path) {
  return path.starts_with("s3://") || path.starts_with("hdfs://");
}

bool HasCredentials(std::string_view url) {
  const std::string_view rest = url.substr(url.find("://") + 3);
  // A secret key may hold a slash, and a bucket has no port.
  return rest.substr(0, rest.find('/')).find_first_of(url.starts_with("s3") ? ":@" : "@") != std::string_view::npos;
}

void RemoveCredentials(std::string& text) {
  for (const std::string_view scheme : {"s3://", "hdfs://"}) {
    for (size_t start = text.find(scheme); start != std::string::npos; start = text.find(scheme, start + 1)) {
      const std::string_view url = std::string_view(text).substr(start, text.find_first_of(" \n'\"", start) - start);
      if (const size_t at = url.rfind('@'); at != std::string_view::npos && HasCredentials(url)) {
        text.erase(start + scheme.size(), at + 1 - scheme.size());
      }
    }
  }
}

std::string PathFrom(const std::filesystem::path& folder, const std::string& path) {
  return IsRemote(path) ? path : (folder / path).lexically_normal().string();
}

std::string AbsolutePath(const std::filesystem::path& path) {
  return IsRemote(path.native()) ? path : std::filesystem::absolute(path);
}

}  // namespace kyanite
