#include "schema/etrecord/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

std::string ErrorOf(const Archive& zip) {
  const char* text = archive_error_string(zip.get());
  return text == nullptr ? "no cause given" : ToValidUtf8(text);
}

absl::Status DamagedZip(const Archive& zip) {
  return Invalid("the zip file is damaged or cut short (", ErrorOf(zip), ")");
}

la_ssize_t AppendToString(archive* /*zip*/, void* out, const void* data,
                          size_t size) {
  static_cast<std::string*>(out)->append(static_cast<const char*>(data), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

absl::StatusOr<ZipMembers> ReadZip(
    absl::string_view data,
    const std::function<bool(absl::string_view)>& wanted, size_t max_bytes) {
  const Archive zip(archive_read_new(), archive_read_free);
  archive_read_support_format_zip_seekable(zip.get());
  if (archive_read_open_memory(zip.get(), data.data(), data.size()) < 0) {
    return DamagedZip(zip);
  }
  ZipMembers members;
  std::string piece(64 * kKiB, '\0');
  size_t total = 0;
  while (true) {
    archive_entry* entry = nullptr;
    const int next = archive_read_next_header(zip.get(), &entry);
    if (next == ARCHIVE_EOF) return members;
    if (next < ARCHIVE_WARN) return DamagedZip(zip);
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || !wanted(name)) continue;
    std::string& content = members[name];
    content.clear();
    while (const la_ssize_t got =
               archive_read_data(zip.get(), piece.data(), piece.size())) {
      if (got < 0) return DamagedZip(zip);
      total += got;
      if (total > max_bytes) {
        return Invalid("the members to read hold more than ",
                       FormatBytes(static_cast<double>(max_bytes)));
      }
      content.append(piece, 0, got);
    }
  }
}

absl::StatusOr<std::string> WriteZip(const ZipMembers& members) {
  std::string out;
  const Archive zip(archive_write_new(), archive_write_free);
  archive_write_set_format_zip(zip.get());
  archive_write_set_bytes_in_last_block(zip.get(), 1);
  bool ok = archive_write_open(zip.get(), &out, nullptr, AppendToString,
                               nullptr) == ARCHIVE_OK;
  for (const auto& [name, content] : members) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(
        archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(),
                           static_cast<la_int64_t>(content.size()));
    ok = ok && archive_write_header(zip.get(), entry.get()) >= ARCHIVE_WARN &&
         archive_write_data(zip.get(), content.data(), content.size()) >= 0;
  }
  if (ok && archive_write_close(zip.get()) == ARCHIVE_OK) return out;
  return absl::InternalError("cannot write a zip file: " + ErrorOf(zip));
}

}  // namespace fleetprof
