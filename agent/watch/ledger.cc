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

using Entry = Ledger::Entry;
constexpr std::array kFields = {
    &Entry::stamp,  &Entry::content,   &Entry::modified, &Entry::described,
    &Entry::size,   &Entry::held,      &Entry::id,       &Entry::trailed,
    &Entry::launch, &Entry::inferences};
constexpr size_t kPairs = kFields.size() / 2;

std::string EncodeRecord(uint64_t name, std::array<uint64_t, 2> pair) {
  std::string record;
  for (const uint64_t field : {name, pair[0], pair[1]}) {
    spool::PutLittleEndian(field, &record);
  }
  spool::PutLittleEndian(spool::Crc32(record), &record);
  return record;
}

}  // namespace

uint64_t Ledger::Digest(absl::string_view text) {
  return DigestOfHash(Sha256Hex(text));
}

uint64_t Ledger::DigestOfHash(const std::string& sha256) {
  return std::stoull(sha256.substr(0, 16), nullptr, 16);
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
    const Pair pair = {spool::GetLittleEndian<uint64_t>(log, at + 8),
                       spool::GetLittleEndian<uint64_t>(log, at + 16)};
    if (log.compare(at, kRecordBytes, EncodeRecord(name, pair)) == 0) {
      ledger.slots_[name] = {pair};
    }
  }
  return ledger;
}

std::optional<Entry> Ledger::Find(const std::string& name) {
  const uint64_t key = Digest(name);
  if (!slots_.contains(key)) return std::nullopt;
  Entry entry;
  for (size_t i = 0; i < kPairs; ++i) {
    const auto found = slots_.find(key + i);
    if (found == slots_.end()) continue;
    found->second.seen = true;
    entry.*kFields[2 * i] = found->second.pair[0];
    entry.*kFields[(2 * i) + 1] = found->second.pair[1];
  }
  return entry;
}

// The first pair, which says that the file needs no reading, is written last.
void Ledger::Record(const std::string& name, const Entry& entry) {
  const uint64_t key = Digest(name);
  for (size_t i = kPairs; i-- > 0;) {
    const Pair pair = {entry.*kFields[2 * i], entry.*kFields[(2 * i) + 1]};
    const bool known = slots_.contains(key + i);
    if (!known && i > 0 && pair == Pair()) continue;
    Slot& slot = slots_[key + i];
    if (!known || slot.pair != pair) unwritten_ += EncodeRecord(key + i, pair);
    slot = {pair, /*seen=*/true};
  }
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
  if (live > 0 && (file_bytes_ + unwritten_.size()) / kRecordBytes >
                      2 * live + kRecordsWorthKeeping) {
    std::erase_if(slots_, [](const auto& slot) { return !slot.second.seen; });
    status = Rewrite();
  }
  for (auto& [name, slot] : slots_) slot.seen = false;
  return status;
}

absl::Status Ledger::Rewrite() {
  RETURN_IF_ERROR(ToStatus(fs_->MakeFolders(folder_)));
  std::string log;
  for (const auto& [key, slot] : slots_) log += EncodeRecord(key, slot.pair);
  absl::Status status =
      ToStatus(fs_->Publish(folder_, kLedgerName, [&](spool::File& file) {
        return file.Write(0, log);
      }));
  (void)fs_->Size(folder_ + "/" + kLedgerName, &file_bytes_);
  // A write that failed may have left part of a record.
  file_bytes_ -= file_bytes_ % kRecordBytes;
  if (status.ok()) unwritten_.clear();
  return status;
}

}  // namespace fleetprof
