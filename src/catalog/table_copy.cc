#include "catalog/table_copy.h"

#include <set>

#include "catalog/segment.h"

namespace kyanite::catalog {

std::vector<const DataFile*> TableCopy::Files() const {
  std::vector<const DataFile*> all;
  for (const std::vector<CopiedFile>* list : {&files, &set_aside}) {
    for (const CopiedFile& file : *list) {
      all.push_back(&file);
    }
  }
  return all;
}

std::vector<std::string> TableCopy::Folders() const {
  std::set<std::string> folders;
  for (const DataFile* file : Files()) {
    folders.insert(FolderOf(file->path));
  }
  return {folders.begin(), folders.end()};
}

}  // namespace kyanite::catalog
