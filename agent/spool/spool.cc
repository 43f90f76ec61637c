#include "agent/spool/spool.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <set>

#include "agent/spool/encoding.h"

namespace fleetprof::spool {
namespace {

constexpr std::string_view kFormatPrefix = "fleetprof spool ";
constexpr char kArtifactsFolder[] = "artifacts";
constexpr char kRunSuffix[] = ".run";
constexpr char kArtifactSuffix[] = ".artifact";
constexpr char kReasonSuffix[] = ".reason.txt";
constexpr uint64_t kBlockBytes = 4096;
constexpr size_t kSequenceDigits = 16;

uint64_t OnDisk(uint64_t size) {
  return (size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
}

void Subtract(uint64_t amount, uint64_t* from) {
  *from -= std::min(amount, *from);
}

std::string Join(const std::string& folder, std::string_view name) {
  return folder + "/" + std::string(name);
}

// Only files with the spool's own endings are ever counted, moved or deleted.
Error ListEnding(FileSystem& fs, const std::string& folder, const char* suffix,
                 const std::function<void(std::string_view)>& visit) {
  return fs.List(folder, [&](std::string_view name) {
    if (name.ends_with(suffix)) visit(name);
  });
}

Error SortedRuns(FileSystem& fs, const std::string& folder,
                 std::vector<std::string>* names) {
  Error error = ListEnding(fs, folder, kRunSuffix, [&](std::string_view name) {
    names->emplace_back(name);
  });
  std::sort(names->begin(), names->end());
  return error;
}

// The random part keeps a name from coming back after the tally was lost.
std::string RunName(uint64_t sequence) {
  std::string name = std::to_string(sequence);
  name.insert(0, kSequenceDigits - std::min(kSequenceDigits, name.size()), '0');
  return name + "-" + RandomHex(8) + kRunSuffix;
}

uint64_t SpaceOf(FileSystem& fs, const std::string& path) {
  uint64_t size = 0;
  return fs.Size(path, &size) ? 0 : OnDisk(size);
}

}  // namespace

std::string ArtifactPath(const std::string& folder, const std::string& sha256) {
  return Join(Join(folder, kArtifactsFolder), sha256 + kArtifactSuffix);
}

// What the file "tally" holds. It is never synced, because all but the count
// of drops can be worked out again from the other files.
struct Spool::Tally : Usage {
  static constexpr size_t kFileBytes = 6 * 8 + 4;

  std::array<uint64_t*, 6> Fields() {
    return {&runs,         &bytes,        &set_aside_runs, &set_aside_bytes,
            &dropped_runs, &last_sequence};
  }

  std::string Encode() {
    std::string data;
    for (const uint64_t* field : Fields()) PutLittleEndian(*field, &data);
    PutLittleEndian(Crc32(data), &data);
    return data;
  }

  bool Decode(std::string_view data) {
    const std::string_view body = data.substr(0, kFileBytes - 4);
    if (Crc32(body) != GetLittleEndian<uint32_t>(data, body.size())) {
      return false;
    }
    for (uint64_t* field : Fields()) {
      *field = GetLittleEndian<uint64_t>(data, 0);
      data.remove_prefix(8);
    }
    return true;
  }
};

Spool::Spool(Options options)
    : options_(std::move(options)),
      runs_(Join(options_.folder, "runs")),
      artifacts_(Join(options_.folder, kArtifactsFolder)),
      set_aside_(Join(options_.folder, "set-aside")) {}

Error Spool::Open(Options options, std::unique_ptr<Spool>* spool) {
  if (options.folder.empty()) return {EINVAL, "the spool's name is empty"};
  std::unique_ptr<Spool> opened(new Spool(std::move(options)));
  Error error = opened->Prepare();
  if (!error) *spool = std::move(opened);
  return error;
}

Error Spool::Remake() {
  Error error = Prepare();
  if (!error && options_.warn) {
    options_.warn(folder() +
                  ": the spool was deleted, with any runs that waited in it, "
                  "and has been made again");
  }
  return error;
}

Error Spool::Prepare() {
  Error format = CheckFormat();
  if (format.code == ENOENT && !options_.create) {
    return {ENOENT, folder() + ": there is no spool here"};
  }
  if (format && format.code != ENOENT && format.code != EBADMSG) return format;
  for (const std::string& part : {runs_, artifacts_, set_aside_}) {
    if (Error error = fs().MakeFolders(part)) return error;
  }
  return Locked([&](Tally& tally) {
    if (format) {
      const std::string line =
          std::string(kFormatPrefix) + std::to_string(kFormatVersion) + "\n";
      if (Error failed = fs().Publish(folder(), "FORMAT", [&](File& file) {
            return file.Write(0, line);
          })) {
        return failed;
      }
    }
    return Recount(tally);
  });
}

Error Spool::CheckFormat() {
  std::string line;
  if (Error error = fs().ReadStart(Join(folder(), "FORMAT"), 64, &line)) {
    return error;
  }
  uint32_t version = 0;
  if (line.starts_with(kFormatPrefix)) {
    std::from_chars(line.data() + kFormatPrefix.size(),
                    line.data() + line.size(), version);
  }
  // Each run has a version of its own, so a damaged marker can be replaced.
  if (version == 0) return {EBADMSG, folder() + ": FORMAT is damaged"};
  if (version <= kFormatVersion) return {};
  return {ENOTSUP, folder() + ": this spool has format " +
                       std::to_string(version) +
                       ", which needs a later release of fleetprof"};
}

Error Spool::Locked(const std::function<Error(Tally&)>& change) {
  std::unique_ptr<File> file;
  if (Error error =
          fs().Open(Join(folder(), "tally"), FileSystem::Mode::kLock, &file)) {
    return error;
  }
  Tally tally;
  std::string before;
  if (file->Read(0, Tally::kFileBytes, &before) || !tally.Decode(before)) {
    if (Error error = Recount(tally)) return error;
  }
  Error error = change(tally);
  // A tally that could not be written is put right by the next recount.
  if (const std::string after = tally.Encode(); after != before) {
    (void)file->Write(0, after);
  }
  return error;
}

Error Spool::Recount(Tally& tally) {
  Tally found;
  found.dropped_runs = tally.dropped_runs;
  found.last_sequence = tally.last_sequence;
  Error error = ListEnding(fs(), runs_, kRunSuffix, [&](std::string_view name) {
    ++found.runs;
    found.bytes += SpaceOf(fs(), Join(runs_, name));
    uint64_t sequence = 0;
    std::from_chars(name.data(), name.data() + name.size(), sequence);
    found.last_sequence = std::max(found.last_sequence, sequence);
  });
  if (error) return error;
  error = ListEnding(fs(), artifacts_, kArtifactSuffix, [&](auto name) {
    found.bytes += SpaceOf(fs(), Join(artifacts_, name));
  });
  if (error) return error;
  error = ListEnding(fs(), set_aside_, kRunSuffix, [&](std::string_view name) {
    ++found.set_aside_runs;
    found.set_aside_bytes += SpaceOf(fs(), Join(set_aside_, name));
  });
  if (!error) tally = found;
  return error;
}

bool Spool::Holds(const SharedArtifact& artifact) {
  uint64_t size = 0;
  return !fs().Size(ArtifactPath(folder(), artifact.sha256), &size) &&
         size == artifact.content.size();
}

Error Spool::MakeRoom(Tally& tally, uint64_t file_size,
                      const std::vector<SharedArtifact>& shared) {
  uint64_t whole = OnDisk(file_size);
  uint64_t needed = whole;
  for (const SharedArtifact& artifact : shared) {
    whole += OnDisk(artifact.content.size());
    if (!Holds(artifact)) needed += OnDisk(artifact.content.size());
  }
  const auto fits = [&] { return tally.bytes + needed <= options_.max_bytes; };
  if (fits()) return {};
  const std::string limit = std::to_string(options_.max_bytes) + " bytes";
  if (whole > options_.max_bytes) {
    return {EFBIG, folder() + ": a run of " + std::to_string(whole) +
                       " bytes is larger than the spool's limit of " + limit};
  }
  const auto start = std::chrono::steady_clock::now();
  if (tally.runs == 0 || start >= next_recount_) {
    if (Error error = Recount(tally)) return error;
    if (!fits()) {
      if (Error error = Sweep(tally, {runs_}, shared)) return error;
    }
    next_recount_ = start + 20 * (std::chrono::steady_clock::now() - start);
  }
  if (fits()) return {};
  return {ENOSPC, folder() + ": the spool is full; its limit is " + limit};
}

Error Spool::Store(uint64_t file_size,
                   const std::vector<SharedArtifact>& shared,
                   const std::function<Error(File&)>& write) {
  const auto store = [&](Tally& tally) {
    return StoreLocked(tally, file_size, shared, write);
  };
  Error error = Locked(store);
  if (error.code != ENOENT) return error;
  error = Remake();
  return error ? error : Locked(store);
}

Error Spool::StoreLocked(Tally& tally, uint64_t file_size,
                         const std::vector<SharedArtifact>& shared,
                         const std::function<Error(File&)>& write) {
  if (Error error = MakeRoom(tally, file_size, shared)) return error;
  for (const SharedArtifact& artifact : shared) {
    if (Holds(artifact)) continue;
    if (Error error = fs().Publish(
            artifacts_, artifact.sha256 + kArtifactSuffix,
            [&](File& file) { return file.Write(0, artifact.content); })) {
      return error;
    }
    tally.bytes += OnDisk(artifact.content.size());
  }
  // An earlier writer may have died between renaming an artifact and syncing.
  if (!shared.empty()) {
    if (Error error = fs().SyncFolder(artifacts_)) return error;
  }
  const std::string name = RunName(++tally.last_sequence);
  if (Error error = fs().Publish(runs_, name, write)) {
    (void)fs().Remove(Join(runs_, name));
    return error;
  }
  ++tally.runs;
  tally.bytes += OnDisk(file_size);
  return {};
}

Error Spool::Append(const NewRun& run) {
  return Store(RunFileSize(run), run.shared,
               [&](File& file) { return WriteRunFile(run, file); });
}

Error Spool::Import(std::string_view run_file,
                    const std::vector<SharedArtifact>& shared) {
  return Store(run_file.size(), shared,
               [&](File& file) { return file.Write(0, run_file); });
}

Error Spool::CountDropped(uint64_t runs) {
  return Locked([&](Tally& tally) {
    tally.dropped_runs += runs;
    return Error();
  });
}

Error Spool::List(const std::string& after, size_t limit,
                  std::vector<std::string>* names) {
  std::set<std::string, std::less<>> oldest;
  Error error = ListEnding(fs(), runs_, kRunSuffix, [&](std::string_view name) {
    if (name <= after) return;
    oldest.emplace(name);
    if (oldest.size() > limit) oldest.erase(std::prev(oldest.end()));
  });
  names->assign(oldest.begin(), oldest.end());
  return error;
}

Error Spool::Read(const std::string& name, RunFile* run) {
  return ReadRunFile(fs(), Join(runs_, name), Check::kEveryByte, run);
}

Error Spool::OpenArtifact(const std::string& sha256,
                          std::unique_ptr<File>* file) {
  return fs().Open(ArtifactPath(folder(), sha256), FileSystem::Mode::kRead,
                   file);
}

// Nothing is synced: a run that comes back is sent again under the same id.
Error Spool::Forget(const std::vector<std::string>& names) {
  return Locked([&](Tally& tally) {
    for (const std::string& name : names) {
      const uint64_t space = SpaceOf(fs(), Join(runs_, name));
      Error error = fs().Remove(Join(runs_, name));
      if (error.code == ENOENT) continue;
      if (error) return error;
      Subtract(1, &tally.runs);
      Subtract(space, &tally.bytes);
    }
    return Error();
  });
}

Error Spool::SetAside(const std::string& name, std::string_view reason) {
  return Locked([&](Tally& tally) {
    const uint64_t space = SpaceOf(fs(), Join(runs_, name));
    Error error = fs().Rename(Join(runs_, name), Join(set_aside_, name));
    if (error) return error.code == ENOENT ? Error() : error;
    Subtract(1, &tally.runs);
    Subtract(space, &tally.bytes);
    ++tally.set_aside_runs;
    tally.set_aside_bytes += space;
    // On a full disk the run still leaves the queue, without its note.
    (void)fs().Publish(set_aside_, name + kReasonSuffix, [&](File& file) {
      return file.Write(0, std::string(reason) + "\n");
    });
    return TrimSetAside(tally, name);
  });
}

Error Spool::TrimSetAside(Tally& tally, const std::string& keep) {
  const uint64_t share = options_.max_bytes / 4;
  if (tally.set_aside_bytes <= share) return {};
  std::vector<std::string> names;
  if (Error error = Recount(tally)) return error;
  if (tally.set_aside_bytes <= share) return {};
  if (Error error = SortedRuns(fs(), set_aside_, &names)) return error;
  for (const std::string& name : names) {
    // Going a little below the share keeps the next call from listing again.
    if (tally.set_aside_bytes <= share - share / 8) break;
    if (name == keep) continue;
    const std::string path = Join(set_aside_, name);
    const uint64_t space = SpaceOf(fs(), path);
    if (Error error = fs().Remove(path)) return error;
    (void)fs().Remove(path + kReasonSuffix);
    Subtract(1, &tally.set_aside_runs);
    Subtract(space, &tally.set_aside_bytes);
    ++tally.dropped_runs;
  }
  return {};
}

Error Spool::ListSetAside(size_t limit, std::vector<SetAsideRun>* runs) {
  std::vector<std::string> names;
  if (Error error = SortedRuns(fs(), set_aside_, &names)) return error;
  runs->clear();
  for (; !names.empty() && runs->size() < limit; names.pop_back()) {
    SetAsideRun run = {.path = Join(set_aside_, names.back())};
    if (fs().ReadStart(run.path + kReasonSuffix, kBlockBytes, &run.reason)) {
      run.reason = "the reason could not be kept";
    }
    if (run.reason.ends_with('\n')) run.reason.pop_back();
    runs->push_back(std::move(run));
  }
  return {};
}

Error Spool::Requeue(uint64_t* count) {
  return Locked([&](Tally& tally) {
    std::vector<std::string> names;
    if (Error error = SortedRuns(fs(), set_aside_, &names)) return error;
    for (const std::string& name : names) {
      const std::string path = Join(set_aside_, name);
      if (Error error = fs().Rename(path, Join(runs_, name))) return error;
      (void)fs().Remove(path + kReasonSuffix);
    }
    *count = names.size();
    if (Error error = fs().SyncFolder(runs_)) return error;
    return Recount(tally);
  });
}

// Deletes the artifacts that are not `wanted` and that no run in `folders` has.
Error Spool::Sweep(Tally& tally, const std::vector<std::string>& folders,
                   const std::vector<SharedArtifact>& wanted) {
  std::set<std::string> unused;
  Error error = ListEnding(fs(), artifacts_, kArtifactSuffix, [&](auto name) {
    unused.insert(Join(artifacts_, name));
  });
  if (error) return error;
  for (const SharedArtifact& artifact : wanted) {
    unused.erase(ArtifactPath(folder(), artifact.sha256));
  }
  for (const std::string& part : folders) {
    Error unreadable;
    error = ListEnding(fs(), part, kRunSuffix, [&](std::string_view name) {
      if (unused.empty()) return;
      RunFile run;
      Error read = ReadRunFile(fs(), Join(part, name), Check::kSizes, &run);
      if (read && read.code != EBADMSG) unreadable = std::move(read);
      for (const std::string& hash : run.shared) {
        unused.erase(ArtifactPath(folder(), hash));
      }
    });
    if (error) return error;
    if (unreadable) return {};  // That run may need any of them.
  }
  if (unused.empty()) return {};
  // Forgotten runs must not come back without their artifacts.
  if (Error failed = fs().SyncFolder(runs_)) return failed;
  for (const std::string& path : unused) {
    const uint64_t space = SpaceOf(fs(), path);
    if (Error failed = fs().Remove(path)) return failed;
    Subtract(space, &tally.bytes);
  }
  return {};
}

Error Spool::RemoveArtifact(const std::string& sha256) {
  return Locked([&](Tally& tally) {
    Subtract(SpaceOf(fs(), ArtifactPath(folder(), sha256)), &tally.bytes);
    return fs().Remove(ArtifactPath(folder(), sha256));
  });
}

Error Spool::RemoveUnusedArtifacts() {
  return Locked(
      [&](Tally& tally) { return Sweep(tally, {runs_, set_aside_}, {}); });
}

Error Spool::GetUsage(Usage* usage) {
  return Locked([&](Tally& tally) {
    *usage = static_cast<const Usage&>(tally);
    return Error();
  });
}

}  // namespace fleetprof::spool
