#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"

namespace arrow::io {
class OutputStream;
class RandomAccessFile;
}  // namespace arrow::io

// Files by their local path, or by an s3:// or hdfs:// URL. All parts of the process share one client for each store.
// A request to S3 is retried for about 20 seconds. A store that does not answer is a UserError, never a missing file.

namespace kyanite::storage {

/// Nothing when it is not a regular file. The time of a remote one is in whole seconds.
[[nodiscard]] std::optional<FileStamp> StampOf(const std::string& path);
[[nodiscard]] bool FolderExists(const std::string& path);
/// At any depth, sorted. None when the folder does not exist.
[[nodiscard]] std::vector<FileStamp> ListFiles(const std::string& folder);

/// Each read of a remote file asks for one range. Knowing the `size` saves a request.
[[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> OpenInput(const std::string& path,
                                                                     std::optional<uint64_t> size = std::nullopt);
/// The whole file, or `size` bytes from `offset` on.
[[nodiscard]] std::string ReadBytes(const std::string& path, uint64_t offset = 0,
                                    std::optional<uint64_t> size = std::nullopt);
/// Fills `bytes` from a remote input, within the time limit of the thread's activity. `path` is for errors.
void ReadRemote(const std::shared_ptr<arrow::io::RandomAccessFile>& input, const std::string& path, uint64_t offset,
                std::span<std::byte> bytes);
/// A remote file that is given up half-way may still appear, so nothing may rely on it before it is closed.
[[nodiscard]] std::shared_ptr<arrow::io::OutputStream> OpenOutput(const std::string& path);

/// Returns once the file, or the folder's list of names, is safe. A remote file is that when it is closed.
void SyncFile(const std::string& path);
/// A hint that lets the disk start on a file now, so that SyncFile has less to wait for.
void BeginSync(const std::string& path);
/// These two create the folder, and sync.
void CopyFile(const std::string& from, const std::string& to);
void CreateEmptyFile(const std::string& path);

/// One that is gone already is no fault.
void RemoveFile(const std::string& path);
/// With all that it holds.
void RemoveFolder(const std::string& path);

/// Call before the process ends, once no file is open.
void CloseRemoteStores();

}  // namespace kyanite::storage
