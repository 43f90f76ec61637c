#include "agent/watch/ledger.h"

#include <cerrno>
#include <limits>
#include <utility>

#include "agent/spool/encoding.h"
#include "agent/upload/conversions.h"
#include "base/hash.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr char kLedgerName[] = "taken";
constexpr size_t kRecordBytes = 28;
constexpr size_t kRecordsWorthKeeping = 1024;

std::string EncodeRecord(uint64_t name, Ledger::Entry entry) {
  std::string record;
  for (const uint64_t field : {name, entry.stamp, entry.content}) {
    spool::PutLittleEndian(field, &record);
  }
  spool::PutLittleEndian(spool::Crc32(record), &record);
  return record;
}

}  // namespace

uint64_t Ledger::Digest(absl::string_view text) {
  return std::stoull(Sha256Hex(text).substr(0, 16), nullptr, 16);
}

Ledger::Ledger(spool::FileSystem* fs, std::string folder)
    : fs_(fs), folder_(std::move(folder)) {}

absl::StatusOr<Ledger> Ledger::Open(spool::FileSystem* fs, std::string folder) {
  RETURN_IF_ERROR(ToStatus(fs->MakeFolders(folder)));
  std::string log;
  const spool::Error error = fs->ReadStart(
      folder + "/" + kLedgerName, std::numeric_limits<size_t>::max(), &log);
  if (error.code != ENOENT) RETURN_IF_ERROR(ToStatus(error));

  Ledger ledger(fs, std::move(folder));
  ledger.file_bytes_ = log.size() - log.size() % kRecordBytes;
  for (size_t at = 0; at < ledger.file_bytes_; at += kRecordBytes) {
    const auto name = spool::GetLittleEndian<uint64_t>(log, at);
    const Entry entry = {spool::GetLittleEndian<uint64_t>(log, at + 8),
                         spool::GetLittleEndian<uint64_t>(log, at + 16)};
    if (log.compare(at, kRecordBytes, EncodeRecord(name, entry)) == 0) {
      ledger.slots_[name] = {entry};
    }
  }
  return ledger;
}

const Ledger::Entry* Ledger::Find(const std::string& name) {
  const auto found = slots_.find(Digest(name));
  if (found == slots_.end()) return nullptr;
  found->second.seen = true;
  return &found->second.entry;
}

void Ledger::Record(const std::string& name, Entry entry) {
  const uint64_t key = Digest(name);
  slots_[key] = {entry, /*seen=*/true};
  unwritten_ += EncodeRecord(key, entry);
}

absl::Status Ledger::Sync() {
  if (unwritten_.empty()) return absl::OkStatus();
  std::unique_ptr<spool::File> file;
  RETURN_IF_ERROR(ToStatus(fs_->Open(folder_ + "/" + kLedgerName,
                                     spool::FileSystem::Mode::kWrite, &file)));
  RETURN_IF_ERROR(ToStatus(file->Write(file_bytes_, unwritten_)));
  RETURN_IF_ERROR(ToStatus(file->Sync()));
  if (file_bytes_ == 0) RETURN_IF_ERROR(ToStatus(fs_->SyncFolder(folder_)));
  file_bytes_ += unwritten_.size();
  unwritten_.clear();
  return absl::OkStatus();
}

absl::Status Ledger::EndScan() {
  absl::Status status = Sync();
  size_t live = 0;
  for (const auto& [name, slot] : slots_) live += slot.seen ? 1 : 0;
  // An empty folder may be a mount point whose files will come back.
  if (status.ok() && live > 0 &&
      file_bytes_ / kRecordBytes > 2 * live + kRecordsWorthKeeping) {
    std::erase_if(slots_, [](const auto& slot) { return !slot.second.seen; });
    std::string log;
    for (const auto& [name, slot] : slots_)
      log += EncodeRecord(name, slot.entry);
    status =
        ToStatus(fs_->Publish(folder_, kLedgerName, [&](spool::File& file) {
          return file.Write(0, log);
        }));
    (void)fs_->Size(folder_ + "/" + kLedgerName, &file_bytes_);
  }
  for (auto& [name, slot] : slots_) slot.seen = false;
  return status;
}

}  // namespace fleetprof
