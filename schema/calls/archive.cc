#include "schema/calls/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/hash.h"
#include "base/pump.h"
#include "schema/calls/frame.h"
#include "schema/calls/problems.h"

namespace fleetprof::calls {
namespace {

constexpr size_t kPieceBytes = 64 * kKiB;
constexpr size_t kMaxManifestBytes = 8 * kMiB;

const char* ErrorText(::archive* archive) {
  const char* text = archive_error_string(archive);
  return text != nullptr ? text : "it is cut short";
}

}  // namespace

std::string FormatManifest(const Manifest& manifest) {
  std::string text;
  for (const auto& [path, sha256] : manifest) {
    absl::StrAppend(&text, sha256, "  ", path, "\n");
  }
  return text;
}

bool IsPackedRecording(absl::string_view head) {
  return absl::StartsWith(head, {kManifestName, sizeof kManifestName});
}

TarWriter::TarWriter(Sink sink)
    : sink_(std::move(sink)), archive_(archive_write_new()) {
  // GNU's dialect takes long names as they are, whatever the locale.
  archive_write_set_format_gnutar(archive_);
  archive_write_set_bytes_per_block(archive_, kPieceBytes);
  archive_write_set_bytes_in_last_block(archive_, 1);
  archive_write_open(
      archive_, this, nullptr,
      [](::archive*, void* self, const void* data, size_t size) -> la_ssize_t {
        auto* writer = static_cast<TarWriter*>(self);
        if (!writer->sink_status_.ok()) return -1;
        writer->sink_status_ =
            writer->sink_({static_cast<const char*>(data), size});
        return writer->sink_status_.ok() ? static_cast<la_ssize_t>(size) : -1;
      },
      nullptr);
}

TarWriter::~TarWriter() {
  // An archive that was not finished must not get an end.
  sink_status_ = absl::CancelledError();
  archive_write_free(archive_);
}

absl::Status TarWriter::Failure() const {
  if (!sink_status_.ok()) return sink_status_;
  return absl::InternalError(ErrorText(archive_));
}

absl::Status TarWriter::Begin(const std::string& name, uint64_t size) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(
      archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  if (archive_write_header(archive_, entry.get()) < ARCHIVE_WARN) {
    return Failure();
  }
  return absl::OkStatus();
}

absl::Status TarWriter::Write(absl::string_view data) {
  if (archive_write_data(archive_, data.data(), data.size()) < 0) {
    return Failure();
  }
  return absl::OkStatus();
}

absl::Status TarWriter::Add(const std::string& name, uint64_t size,
                            ByteStream& content) {
  RETURN_IF_ERROR(Begin(name, size));
  ASSIGN_OR_RETURN(const uint64_t added,
                   Pump(content, size, [this](absl::string_view piece) {
                     return Write(piece);
                   }));
  if (added == size) return absl::OkStatus();
  return absl::UnavailableError(name + " shrank while it was being read");
}

absl::Status TarWriter::Finish() {
  if (archive_write_close(archive_) != ARCHIVE_OK) return Failure();
  return sink_status_;
}

PackedReader::PackedReader(ByteStream& source)
    : source_(source),
      buffer_(kPieceBytes, '\0'),
      archive_(archive_read_new()) {}

PackedReader::~PackedReader() { archive_read_free(archive_); }

absl::Status PackedReader::Failure() const {
  return Invalid("the recording's archive is damaged: ",
                 source_status_.ok() ? ToValidUtf8(ErrorText(archive_))
                                     : source_status_.message());
}

absl::StatusOr<Manifest> PackedReader::ReadManifest() {
  archive_read_support_format_tar(archive_);
  const auto read = [](::archive*, void* self,
                       const void** data) -> la_ssize_t {
    auto* reader = static_cast<PackedReader*>(self);
    *data = reader->buffer_.data();
    const absl::StatusOr<size_t> got =
        reader->source_.Read(reader->buffer_.data(), reader->buffer_.size());
    reader->source_status_ = got.status();
    return got.ok() ? static_cast<la_ssize_t>(*got) : -1;
  };
  if (archive_read_open(archive_, this, nullptr, read, nullptr) != ARCHIVE_OK) {
    return Failure();
  }
  ASSIGN_OR_RETURN(const std::optional<Member> member, NextMember());
  if (!member || member->size > kMaxManifestBytes) {
    return Invalid("the recording's manifest is missing or too large");
  }
  ASSIGN_OR_RETURN(const std::string text, ReadUpTo(*this, member->size));
  Manifest manifest;
  for (const absl::string_view line :
       absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(line, absl::MaxSplits("  ", 1));
    if (!IsSha256Hex(parts.first) || manifest.size() == kMaxNamedFiles) {
      return Invalid("the recording's manifest is damaged at ", Quoted(line));
    }
    ASSIGN_OR_RETURN(const std::string path, PathInside(parts.second));
    manifest[path] = parts.first;
  }
  return manifest;
}

absl::StatusOr<std::optional<PackedReader::Member>> PackedReader::NextMember() {
  archive_entry* entry = nullptr;
  const int result = archive_read_next_header(archive_, &entry);
  if (result == ARCHIVE_EOF) return std::optional<Member>();
  if (result < ARCHIVE_WARN || result == ARCHIVE_RETRY) return Failure();
  const char* path = archive_entry_pathname(entry);
  ASSIGN_OR_RETURN(std::string name, PathInside(path != nullptr ? path : ""));
  if (archive_entry_filetype(entry) != AE_IFREG ||
      archive_entry_sparse_count(entry) != 0 || absl::StrContains(name, '/')) {
    return Invalid(Quoted(name), " in the recording is not a plain file");
  }
  return std::optional<Member>(
      {std::move(name), static_cast<uint64_t>(archive_entry_size(entry))});
}

absl::StatusOr<size_t> PackedReader::Read(char* buffer, size_t size) {
  const la_ssize_t got = archive_read_data(archive_, buffer, size);
  if (got < 0) return Failure();
  return static_cast<size_t>(got);
}

}  // namespace fleetprof::calls
