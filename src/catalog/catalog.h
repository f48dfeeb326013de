#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string>

#include <vector>
#include "catalog/administration.h"
#include "catalog/job.h"
#include "catalog/project.h"

namespace kyanite {

/// Definitions and manifests, shared between processes. One object is for one thread at a time.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// Another connection, for another thread. Any thread may call it.
  [[nodiscard]] virtual std::unique_ptr<Catalog> Reopen() const = 0;

  /// Changes whenever a definition or a segment has. Cheap enough to ask before each query.
  [[nodiscard]] virtual uint64_t Version() = 0;

  /// Those that have a table, in lower case and in order.
  [[nodiscard]] virtual std::vector<std::string> ProjectNames() = 0;

  /// A project that does not exist is empty.
  [[nodiscard]] virtual Project Load(const std::string& project) = 0;

  /// Loads the project, lets `change` edit it, and stores it, in one transaction that shuts other writers out. If
  /// `change` throws, nothing is stored.
  virtual void Update(const std::string& project, const std::function<void(Project&)>& change) = 0;

  /// Every data file that a segment of any project refers to.
  [[nodiscard]] virtual std::set<std::string> ReferencedPaths() = 0;

  /// Oldest first.
  [[nodiscard]] virtual std::vector<Job> Jobs(const std::string& project) = 0;
  /// Returns its id. Forgets the project's oldest jobs that have ended, beyond a thousand.
  virtual uint64_t AddJob(const std::string& project, const Job& job) = 0;
  /// As Update, and returns the job as it then is. Throws UserError if there is no such job.
  virtual Job UpdateJob(const std::string& project, uint64_t id, const std::function<void(Job&)>& change) = 0;
  virtual void RemoveJob(const std::string& project, uint64_t id) = 0;

  /// As Version, Load and Update, for the users and schedules.
  [[nodiscard]] virtual uint64_t AdministrationVersion() = 0;
  [[nodiscard]] virtual Administration LoadAdministration() = 0;
  virtual void UpdateAdministration(const std::function<void(Administration&)>& change) = 0;

  /// Writes all of it, as it is at one moment, to a new file that OpenSqliteCatalog opens.
  virtual void CopyTo(const std::filesystem::path& file) = 0;
};

/// The file and its folder are created at the first Update.
[[nodiscard]] std::unique_ptr<Catalog> OpenSqliteCatalog(const std::filesystem::path& file);

}  // namespace kyanite
