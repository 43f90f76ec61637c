#include "agent/calls/recorder_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/calls/folder.h"
#include "schema/calls/problems.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

// Leaves room for the headers of the archive in which streams are pushed.
constexpr uint64_t kDefaultMaxBytes = kMaxRunBytes - (6 * kMiB);
// Recordings hold users' data and weights. The group may be that of `watch`.
constexpr int kFileMode = 0640;

absl::string_view Environment(const char* name) {
  return absl::NullSafeStringView(std::getenv(name));
}

absl::Status FillFromEnvironment(CallRecorderOptions* options) {
  constexpr char kEvery[] = "FLEETPROF_SAVE_CALLS_EVERY";
  constexpr char kMaxSize[] = "FLEETPROF_SAVE_CALLS_MAX_SIZE";
  if (options->sample_every == 0) {
    const absl::string_view text = Environment(kEvery);
    uint32_t every = 1;
    const bool valid =
        text.empty() || (absl::SimpleAtoi(text, &every) && every > 0);
    options->sample_every = valid ? every : 1;
    if (!valid) {
      return Invalid(kEvery, " must be a whole number from 1, not ",
                     calls::Quoted(text));
    }
  }
  if (options->max_bytes != 0) return absl::OkStatus();
  options->max_bytes = kDefaultMaxBytes;
  if (const absl::string_view text = Environment(kMaxSize); !text.empty()) {
    ASSIGN_OR_RETURN(options->max_bytes, About(kMaxSize, ParseSize(text)));
  }
  return absl::OkStatus();
}

// The names and sizes of the regular files in `folder`.
std::vector<std::pair<std::string, uint64_t>> ListFiles(
    const std::string& folder) {
  std::vector<std::pair<std::string, uint64_t>> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code unusable;
    if (entry->is_symlink(unusable)) continue;
    const uint64_t size = entry->file_size(unusable);
    if (!unusable) files.emplace_back(entry->path().filename(), size);
  }
  return files;
}

// A module's name as part of a file name that is safe everywhere.
std::string FileStem(absl::string_view name) {
  constexpr size_t kMaxStemBytes = 100;
  std::string stem(name.substr(0, kMaxStemBytes));
  for (char& character : stem) {
    if (!absl::ascii_isalnum(character) && character != '-') character = '_';
  }
  return stem.empty() ? "module" : stem;
}

bool HoldsExactly(const std::string& path, absl::string_view bytes) {
  const absl::StatusOr<Descriptor> file = OpenFile(path, O_RDONLY | O_NONBLOCK);
  std::string piece(64 * kKiB, '\0');
  while (file.ok()) {
    const ssize_t got = read(file->get(), piece.data(), piece.size());
    if (got <= 0) return got == 0 && bytes.empty();
    if (!absl::StartsWith(bytes, {piece.data(), static_cast<size_t>(got)})) {
      break;
    }
    bytes.remove_prefix(got);
  }
  return false;
}

}  // namespace

RecorderFolder::RecorderFolder(CallRecorderOptions options)
    : options_(std::move(options)) {
  Shield([this] {
    if (const absl::Status status = Prepare(); !status.ok()) Stop(status);
  });
}

absl::Status RecorderFolder::Prepare() {
  RETURN_IF_ERROR(FillFromEnvironment(&options_));
  // The app may change its working folder later.
  std::error_code error;
  const fs::path absolute = fs::absolute(options_.folder, error);
  if (!error) options_.folder = absolute;
  RETURN_IF_ERROR(MakeFolders(options_.folder));
  for (const auto& [name, size] : ListFiles(options_.folder)) {
    if (calls::IsStreamName(name) || calls::IsModuleName(name)) {
      used_bytes_ += size;
    }
  }
  // A write past this limit would kill the app with SIGXFSZ.
  rlimit limit = {};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    max_file_bytes_ = limit.rlim_cur;
  }
  return absl::OkStatus();
}

CallRecorderStats RecorderFolder::stats() const {
  const absl::MutexLock lock(&stop_mutex_);
  return {.recorded_calls = recorded_calls_,
          .unrecordable_calls = unrecordable_calls_,
          .folder_bytes = used_bytes_,
          .stop_reason = stop_reason_};
}

void RecorderFolder::Warn(const std::string& text) const {
  if (options_.on_warning) {
    options_.on_warning(text);
  } else {
    PrintWarning(text);
  }
}

void RecorderFolder::Stop(const absl::Status& why) {
  {
    const absl::MutexLock lock(&stop_mutex_);
    if (stopped_.exchange(true)) return;
    stop_reason_ = std::string(why.message());
  }
  Warn(absl::StrCat("calls are no longer recorded: ", why.message()));
}

void RecorderFolder::Shield(absl::FunctionRef<void()> step) noexcept {
  try {
    step();
  } catch (const std::exception& error) {
    try {
      Stop(absl::ResourceExhaustedError(error.what()));
    } catch (...) {
      stopped_ = true;
    }
  } catch (...) {  // From the app's own `on_warning`.
    stopped_ = true;
  }
}

void RecorderFolder::CountUnrecordable(absl::string_view function,
                                       const absl::Status& why) {
  if (unrecordable_calls_++ > 0) return;
  Warn(absl::StrCat("a call of ", calls::Quoted(function),
                    " was not recorded: ", why.message()));
}

absl::Status RecorderFolder::Reserve(uint64_t file_size, uint64_t bytes) {
  if (file_size + bytes > max_file_bytes_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("this process may not write a file larger than ",
                     FormatBytes(static_cast<double>(max_file_bytes_))));
  }
  uint64_t used = used_bytes_;
  while (used + bytes <= options_.max_bytes) {
    if (used_bytes_.compare_exchange_weak(used, used + bytes)) {
      return absl::OkStatus();
    }
  }
  return absl::ResourceExhaustedError(
      absl::StrCat(options_.folder, " would pass its size budget of ",
                   FormatBytes(static_cast<double>(options_.max_bytes)),
                   "; empty it, or raise FLEETPROF_SAVE_CALLS_MAX_SIZE"));
}

absl::Status RecorderFolder::Write(File& file, absl::string_view bytes) {
  const std::string path = absl::StrCat(options_.folder, "/", file.name);
  const int fd = file.descriptor.get();
  absl::Status status = WriteAll(fd, bytes, path);
  if (status.ok() && options_.sync && fdatasync(fd) != 0) {
    status = ErrnoStatus(path);
  }
  if (status.ok()) {
    file.size += bytes.size();
  } else if (ftruncate(fd, static_cast<off_t>(file.size)) == 0) {
    used_bytes_ -= bytes.size();
  }
  return status;
}

absl::StatusOr<RecorderFolder::File> RecorderFolder::CreateUnique(
    const std::string& stem, absl::string_view extension,
    absl::string_view content) {
  RETURN_IF_ERROR(Reserve(0, content.size()));
  for (size_t number = 0; number < calls::kMaxStreams; ++number) {
    File file = {.name = number == 0
                             ? absl::StrCat(stem, extension)
                             : absl::StrCat(stem, "__", number, extension)};
    const std::string path = absl::StrCat(options_.folder, "/", file.name);
    absl::StatusOr<Descriptor> opened =
        OpenFile(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, kFileMode);
    if (absl::IsAlreadyExists(opened.status())) continue;
    ASSIGN_OR_RETURN(file.descriptor, std::move(opened));
    // Tells `watch` that the recording is not finished.
    flock(file.descriptor.get(), LOCK_EX | LOCK_NB);
    if (absl::Status status = Write(file, content); !status.ok()) {
      unlink(path.c_str());
      return status;
    }
    if (options_.sync) RETURN_IF_ERROR(SyncFolder(options_.folder));
    return file;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat(options_.folder, " has ", FormatCount(calls::kMaxStreams),
                   " files like ", stem, extension, " already"));
}

std::optional<RecorderFolder::File> RecorderFolder::CreateStream(
    absl::string_view first_frame) {
  if (stopped()) return std::nullopt;
  absl::StatusOr<File> file = CreateUnique("calls", ".yaml", first_frame);
  if (file.ok()) return *std::move(file);
  Stop(file.status());
  return std::nullopt;
}

std::optional<std::string> RecorderFolder::FindEqualModule(
    absl::string_view bytes) const {
  for (const auto& [name, size] : ListFiles(options_.folder)) {
    if (size == bytes.size() && calls::IsModuleName(name) &&
        HoldsExactly(absl::StrCat(options_.folder, "/", name), bytes)) {
      return name;
    }
  }
  return std::nullopt;
}

std::optional<std::string> RecorderFolder::SaveModule(
    absl::string_view name, absl::string_view bytes,
    const std::string& sha256) {
  absl::ReleasableMutexLock lock(&modules_mutex_);
  if (const auto known = modules_.find(sha256); known != modules_.end()) {
    return known->second;
  }
  if (const auto earlier = FindEqualModule(bytes)) {
    return modules_[sha256] = *earlier;
  }
  const bool executorch = bytes.size() >= 8 && bytes.substr(4, 2) == "ET";
  const absl::StatusOr<File> file =
      CreateUnique(FileStem(name), executorch ? ".pte" : ".vmfb", bytes);
  if (file.ok()) return modules_[sha256] = file->name;
  lock.Release();
  Stop(file.status());
  return std::nullopt;
}

bool RecorderFolder::Append(File& stream, absl::string_view frame) {
  if (stopped()) return false;
  absl::Status status = Reserve(stream.size, frame.size());
  if (status.ok()) status = Write(stream, frame);
  if (!status.ok()) Stop(status);
  return status.ok();
}

}  // namespace fleetprof
