#include "schema/calls/folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/pieces.h"
#include "base/pump.h"
#include "base/regular_file.h"
#include "base/snapshot.h"
#include "schema/calls/format.h"
#include "schema/calls/reader.h"

namespace fleetprof::calls {
namespace {

namespace fs = std::filesystem;

// The first bytes, as they are on disk. Reading then starts over.
absl::StatusOr<std::string> Peek(RegularFile& file, uint64_t max_bytes) {
  absl::StatusOr<std::string> bytes = ReadUpTo(file, max_bytes);
  file.Rewind();
  return bytes;
}

// What `write` gives its sink, mapped from a file that has no name.
absl::StatusOr<Bytes> Spill(
    const std::function<absl::Status(const TarWriter::Sink&)>& write) {
  ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  const std::string path = folder.path() + "/recording";
  ASSIGN_OR_RETURN(const Descriptor file,
                   OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  RETURN_IF_ERROR(write([&](absl::string_view piece) {
    return WriteAll(file.get(), piece, path);
  }));
  return Bytes::Map(path);
}

// A YAML file's name without its endings, in lower case.
std::optional<std::string> YamlStem(absl::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  absl::string_view stem = absl::StripSuffix(lower, ".gz");
  if (absl::ConsumeSuffix(&stem, ".yaml") ||
      absl::ConsumeSuffix(&stem, ".yml")) {
    return std::string(stem);
  }
  return std::nullopt;
}

std::optional<uint64_t> StreamNumber(absl::string_view name) {
  const std::string stem = YamlStem(name).value_or("");
  if (stem == "calls") return 0;
  absl::string_view digits = stem;
  uint64_t number = 0;
  if (!absl::ConsumePrefix(&digits, "calls__") ||
      !absl::SimpleAtoi(digits, &number)) {
    return std::nullopt;
  }
  return number;
}

absl::StatusOr<std::vector<std::string>> ListNames(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return absl::ErrnoToStatus(error.value(), folder);
  return names;
}

// Where `name` in `folder` really is; nothing if it is missing.
absl::StatusOr<std::optional<std::string>> Resolve(const fs::path& folder,
                                                   const std::string& name) {
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  const fs::path real = error ? root : fs::canonical(root / name, error);
  if (error.value() == ENOENT || error.value() == ENOTDIR) {
    return std::optional<std::string>();
  }
  if (error)
    return absl::ErrnoToStatus(error.value(), (folder / name).string());
  if (std::mismatch(root.begin(), root.end(), real.begin(), real.end()).first !=
      root.end()) {
    return Invalid((folder / name).string(),
                   ": it is a link that leaves the recording's folder; put a "
                   "copy of the file there");
  }
  return std::optional<std::string>(real.string());
}

// Adds the paths that a stream's frames read. Only frames that may name one
// are parsed, and what is wrong with a frame is left for the reader to say.
absl::Status CollectPaths(RegularFile& stream, std::set<std::string>* paths) {
  ASSIGN_OR_RETURN(const std::string head, Peek(stream, 3));
  std::unique_ptr<ByteStream> inflated;
  if (IsGzip(head)) {
    ASSIGN_OR_RETURN(std::string gzip, Peek(stream, kMaxRunBytes));
    inflated = OpenStream(Bytes(std::move(gzip)), kMaxStreamedBytes);
  }
  DocumentSplitter splitter(inflated != nullptr ? *inflated : stream);
  YamlTree tree;
  ExpansionBudget budget;
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<Document> document, splitter.Next());
    if (!document) return absl::OkStatus();
    if (!absl::StrContains(document->text, "_load")) continue;
    budget.StartFrame();
    if (!tree.Parse(document->text, document->first_line, &budget).ok() ||
        tree.root() == nullptr) {
      continue;
    }
    const auto frame = ParseFrame(*tree.root(), Data::kCheck, &budget);
    if (!frame.ok() || frame->path.empty() || frame->path == kStandardInput) {
      continue;
    }
    paths->insert(frame->path);
    if (paths->size() > kMaxNamedFiles) {
      return Invalid("it names more than the limit of ",
                     FormatCount(kMaxNamedFiles), " files");
    }
  }
}

absl::StatusOr<Attachment> ReadModule(const std::string& path, bool copy) {
  ASSIGN_OR_RETURN(RegularFile source, RegularFile::Open(path));
  if (source.size() > kMaxArtifactBytes) {
    return Invalid(path, ": it is larger than the limit of ",
                   FormatBytes(kMaxArtifactBytes));
  }
  const auto read = [&source](const TarWriter::Sink& sink) {
    return Pump(source, source.size(), sink).status();
  };
  Attachment module;
  ASSIGN_OR_RETURN(module.content, copy ? Spill(read) : TakeSnapshot(path));
  module.artifact.set_kind(v1::ARTIFACT_KIND_MODULE);
  module.artifact.set_sha256(HashOf(module.content));
  module.artifact.set_size_bytes(module.content.size());
  return module;
}

absl::StatusOr<Manifest> ReadModules(const fs::path& folder,
                                     const std::set<std::string>& names,
                                     bool copy,
                                     std::vector<Attachment>* files) {
  Manifest manifest;
  std::set<std::string> hashes;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const auto real, Resolve(folder, name));
    if (!real) continue;
    ASSIGN_OR_RETURN(Attachment module, ReadModule(*real, copy));
    module.artifact.set_name(name);
    manifest[name] = module.artifact.sha256();
    if (hashes.insert(module.artifact.sha256()).second) {
      files->push_back(std::move(module));
    }
  }
  return manifest;
}

// Modules that no frame loads, as those that a cut or an earlier process left.
absl::Status AddLooseModules(const std::string& folder,
                             std::set<std::string>* paths) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListNames(folder));
  for (const std::string& name : names) {
    std::error_code ignored;
    if (IsModuleName(name) && fs::is_regular_file(fs::symlink_status(
                                  fs::path(folder) / name, ignored))) {
      paths->insert(name);
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool IsStreamName(absl::string_view name) {
  return StreamNumber(name).has_value();
}

bool IsModuleName(absl::string_view name) {
  return (absl::EndsWith(name, ".vmfb") || absl::EndsWith(name, ".pte")) &&
         PathInside(name).value_or("") == name;
}

bool IsRecording(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    const auto names = ListNames(path).value_or(std::vector<std::string>());
    return std::any_of(names.begin(), names.end(), IsStreamName);
  }
  if (!YamlStem(path) || !fs::is_regular_file(path, ignored)) return false;
  absl::StatusOr<RegularFile> file = RegularFile::Open(path);
  if (!file.ok()) return false;
  const Bytes start(ReadUpTo(*file, kFormatHeadBytes).value_or(""));
  std::string head(kFormatHeadBytes, '\0');
  head.resize(OpenStream(start, kFormatHeadBytes)
                  ->Read(head.data(), head.size())
                  .value_or(0));
  return kCallsFormat.recognises(head);
}

absl::StatusOr<std::vector<std::string>> FindStreams(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    if (error) return absl::ErrnoToStatus(error.value(), path);
    return std::vector{path};
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListNames(path));
  std::set<std::pair<uint64_t, std::string>> numbered;
  for (const std::string& name : names) {
    if (const auto number = StreamNumber(name)) numbered.emplace(*number, name);
  }
  if (numbered.empty()) {
    return Invalid(path, ": it has no calls.yaml, so it is not a recording");
  }
  if (numbered.size() > kMaxStreams) {
    return Invalid(path, ": it has more than the limit of ",
                   FormatCount(kMaxStreams), " streams");
  }
  std::vector<std::string> streams;
  streams.reserve(numbered.size());
  for (const auto& [number, name] : numbered) {
    streams.push_back(fs::path(path) / name);
  }
  return streams;
}

std::vector<std::string> FindStreamsAndModules(const std::string& folder) {
  std::vector<std::string> paths;
  for (const std::string& name :
       ListNames(folder).value_or(std::vector<std::string>())) {
    if (IsStreamName(name) || IsModuleName(name)) {
      paths.push_back(fs::path(folder) / name);
    }
  }
  return paths;
}

bool IsBeingRecorded(const std::string& path) {
  const auto streams = FindStreams(path).value_or(std::vector<std::string>());
  return std::any_of(streams.begin(), streams.end(), [](const auto& stream) {
    const auto file = OpenFile(stream, O_RDONLY | O_NONBLOCK);
    return file.ok() && flock(file->get(), LOCK_SH | LOCK_NB) != 0 &&
           errno == EWOULDBLOCK;
  });
}

absl::StatusOr<Recording> PackRecording(const std::string& path,
                                        bool copy_files) {
  ASSIGN_OR_RETURN(const std::vector<std::string> streams, FindStreams(path));
  const bool whole_folder = streams.front() != path;
  const fs::path parent = fs::path(streams.front()).parent_path();
  const fs::path folder = parent.empty() ? "." : parent;

  // A stream may grow meanwhile; what is packed is what was searched for paths.
  std::vector<uint64_t> sizes;
  uint64_t total = 0;
  std::set<std::string> paths;
  for (const std::string& stream : streams) {
    const std::string name = fs::path(stream).filename();
    if (whole_folder) RETURN_IF_ERROR(Resolve(folder, name).status());
    ASSIGN_OR_RETURN(RegularFile source, RegularFile::Open(stream));
    sizes.push_back(source.size());
    total += source.size();
    if (total > kMaxStreamedBytes) {
      return Invalid(path, ": it is larger than the limit of ",
                     FormatBytes(kMaxStreamedBytes));
    }
    RETURN_IF_ERROR(About(stream, CollectPaths(source, &paths)));
  }
  if (whole_folder) RETURN_IF_ERROR(AddLooseModules(path, &paths));

  std::error_code ignored;
  Recording recording = {.name = fs::canonical(path, ignored).filename()};
  ASSIGN_OR_RETURN(const Manifest manifest,
                   ReadModules(folder, paths, copy_files, &recording.files));
  const auto pack = [&](const TarWriter::Sink& sink) -> absl::Status {
    TarWriter tar(sink);
    const Bytes list(FormatManifest(manifest));
    RETURN_IF_ERROR(
        tar.Add(kManifestName, list.size(), *OpenStream(list, list.size())));
    for (size_t i = 0; i < streams.size(); ++i) {
      ASSIGN_OR_RETURN(RegularFile source, RegularFile::Open(streams[i]));
      RETURN_IF_ERROR(
          tar.Add(fs::path(streams[i]).filename(), sizes[i], source));
    }
    return tar.Finish();
  };
  ASSIGN_OR_RETURN(recording.payload, Spill(pack));
  return recording;
}

}  // namespace fleetprof::calls
