#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "catalog/administration.h"
#include "catalog/job.h"
#include "catalog/project.h"

namespace kyanite::catalog {

class Lease;
class SqlStore;

/// What a catalog shows to prove that a storage is its own, and that it knows of all that was published there.
struct CatalogIdentity {
  std::string name;         ///< Random. Empty in a catalog of the first release that has only its home's `data`.
  std::string place;        ///< A digest, which a copy of the catalog elsewhere does not share.
  uint64_t generation = 0;  ///< Grows with each Publish.
};

/// Definitions, manifests, jobs and users, shared between processes. Its tables are created at the first change.
/// Threads may share it.
class Catalog {
 public:
  /// `home` is the folder that it lies in, if any, which its projects' relative paths follow. A catalog of an earlier
  /// format is migrated at first use.
  explicit Catalog(std::shared_ptr<SqlStore> store, std::filesystem::path home = {});
  ~Catalog();

  /// Is another whenever a definition or a segment has changed. Cheap enough to ask before each query.
  [[nodiscard]] uint64_t Version();

  /// Those that have a table, in lower case and in order.
  [[nodiscard]] std::vector<std::string> ProjectNames();

  /// As it is now. Only what has changed since the last one is read. A project that does not exist is empty.
  [[nodiscard]] std::shared_ptr<const Snapshot> Current(const std::string& project);
  /// A copy of that.
  [[nodiscard]] Project Load(const std::string& project);

  /// Loads the project, lets `change` edit it, and stores it, in one transaction that shuts other writers out. If
  /// `change` throws, nothing is stored.
  void Update(const std::string& project, const std::function<void(Project&)>& change);
  /// The same for one model and its tables, unless the lease has been lost. After a lost connection `change` is called
  /// again.
  void Publish(const std::string& project, const std::string& model, const Lease& lease,
               const std::function<void(Project&)>& change);
  /// The same for the copies of tables, without a lease: `change` has to check that they are those that it knew.
  void PublishCopies(const std::string& project, const std::function<void(Project&)>& change);

  /// Every data file that a table or a model of any project refers to; or those for which `is_wanted` holds.
  [[nodiscard]] std::set<std::string> ReferencedPaths(const std::function<bool(std::string_view)>& is_wanted = {});

  /// Oldest first.
  [[nodiscard]] std::vector<Job> Jobs(const std::string& project);
  /// The pending and running jobs of all projects, oldest first, each with its project.
  [[nodiscard]] std::vector<std::pair<std::string, Job>> ActiveJobs();
  /// Returns its id, which no job has had. Forgets the project's oldest jobs that have ended, beyond a thousand.
  uint64_t AddJob(const std::string& project, const Job& job);
  /// As Update, and returns the job as it then is. After a lost connection `change` is called again. Throws UserError
  /// if there is no such job.
  Job UpdateJob(const std::string& project, uint64_t id, const std::function<void(Job&)>& change);
  void RemoveJob(const std::string& project, uint64_t id);

  /// As Version, Load and Update, for the users and schedules.
  [[nodiscard]] uint64_t AdministrationVersion();
  [[nodiscard]] Administration LoadAdministration();
  void UpdateAdministration(const std::function<void(Administration&)>& change);

  /// Throws UserError if the catalog does not exist.
  [[nodiscard]] CatalogIdentity Identity(const std::filesystem::path& storage);
  /// No copy of it may have the name. Forgets since when files have been unused.
  void Rename(const std::string& name);
  [[nodiscard]] bool Exists();

  /// As Load and Update, for what it knows of its storage, by name. An absent note is empty.
  [[nodiscard]] std::string StorageNote(const std::string& name);
  void UpdateStorageNote(const std::string& name, const std::function<void(std::string&)>& change);

  /// Whether it has no table, job or user.
  [[nodiscard]] bool IsEmpty();
  /// Gives an empty catalog all but the storage notes, as it is at one moment.
  void CopyTo(Catalog& empty);

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;  // Packs that have yet to read their manifests share them.
};

}  // namespace kyanite::catalog
