#include "agent/spool/run_file.h"

#include <algorithm>
#include <cerrno>

#include "agent/spool/encoding.h"

namespace fleetprof::spool {
namespace {

constexpr std::string_view kMagic = "FPRN";
constexpr size_t kHeaderBytes = 32;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kHashDigits = 64;
constexpr size_t kPieceBytes = size_t{64} * 1024;
// Above what a server takes, and low enough to be read whole.
constexpr uint64_t kMaxFrontBytes = uint64_t{64} * 1024 * 1024;

uint64_t EnclosedSize(const NewRun& run) {
  uint64_t size = 0;
  for (const std::string_view part : run.enclosed) size += part.size();
  return size;
}

Error Damaged(const std::string& path, const char* how) {
  return {EBADMSG, path + ": damaged: " + how};
}

Error CheckEveryByte(File& file, uint64_t size, const std::string& path) {
  const uint64_t end = size - kChecksumBytes;
  std::string piece;
  uint32_t crc = 0;
  for (uint64_t at = 0; at < end; at += piece.size()) {
    const size_t next = std::min<uint64_t>(kPieceBytes, end - at);
    if (Error error = file.Read(at, next, &piece)) return error;
    crc = Crc32(piece, crc);
  }
  if (Error error = file.Read(end, kChecksumBytes, &piece)) return error;
  if (crc == GetLittleEndian<uint32_t>(piece, 0)) return {};
  return Damaged(path, "its checksum does not match");
}

}  // namespace

uint64_t RunFileSize(const NewRun& run) {
  return kHeaderBytes + kHashDigits * run.shared.size() +
         run.description.size() + run.payload.size() + EnclosedSize(run) +
         kChecksumBytes;
}

Error WriteRunFile(const NewRun& run, File& file) {
  std::string front(kMagic);
  PutLittleEndian<uint32_t>(kFormatVersion, &front);
  PutLittleEndian<uint32_t>(run.shared.size(), &front);
  PutLittleEndian<uint32_t>(run.description.size(), &front);
  PutLittleEndian<uint64_t>(run.payload.size(), &front);
  PutLittleEndian<uint64_t>(EnclosedSize(run), &front);
  for (const SharedArtifact& artifact : run.shared) front += artifact.sha256;
  front += run.description;

  std::vector<std::string_view> parts = {front, run.payload};
  parts.insert(parts.end(), run.enclosed.begin(), run.enclosed.end());
  uint64_t offset = 0;
  uint32_t crc = 0;
  for (const std::string_view part : parts) {
    if (Error error = file.Write(offset, part)) return error;
    offset += part.size();
    crc = Crc32(part, crc);
  }
  std::string checksum;
  PutLittleEndian(crc, &checksum);
  return file.Write(offset, checksum);
}

std::vector<std::string> SharedHashes(std::string_view run_file) {
  std::vector<std::string> hashes;
  if (run_file.size() < kHeaderBytes) return hashes;
  const auto count = GetLittleEndian<uint32_t>(run_file, 8);
  for (size_t at = kHeaderBytes;
       hashes.size() < count && at + kHashDigits <= run_file.size();
       at += kHashDigits) {
    hashes.emplace_back(run_file.substr(at, kHashDigits));
  }
  return hashes;
}

Error ReadRunFile(FileSystem& fs, const std::string& path, Check check,
                  RunFile* run) {
  if (Error error = fs.Open(path, FileSystem::Mode::kRead, &run->file)) {
    return error;
  }
  File& file = *run->file;
  uint64_t size = 0;
  if (Error error = file.Size(&size)) return error;
  if (size < kHeaderBytes + kChecksumBytes) {
    return Damaged(path, "it is cut short");
  }
  std::string header;
  if (Error error = file.Read(0, kHeaderBytes, &header)) return error;
  if (!header.starts_with(kMagic)) {
    return Damaged(path, "it does not start as a spooled run does");
  }
  const auto version = GetLittleEndian<uint32_t>(header, 4);
  if (version != kFormatVersion) {
    if (Error error = CheckEveryByte(file, size, path)) return error;
    return {ENOTSUP, path + ": it has format " + std::to_string(version) +
                         ", which needs a later release of fleetprof"};
  }

  const uint64_t hashes =
      uint64_t{kHashDigits} * GetLittleEndian<uint32_t>(header, 8);
  const uint64_t front = hashes + GetLittleEndian<uint32_t>(header, 12);
  const auto payload = GetLittleEndian<uint64_t>(header, 16);
  const auto enclosed = GetLittleEndian<uint64_t>(header, 24);
  if (front > kMaxFrontBytes || payload > size || enclosed > size ||
      kHeaderBytes + front + payload + enclosed + kChecksumBytes != size) {
    return Damaged(path, "its size is not what its header says");
  }
  if (check == Check::kEveryByte) {
    if (Error error = CheckEveryByte(file, size, path)) return error;
  }
  if (Error error = file.Read(kHeaderBytes, front, &run->description)) {
    return error;
  }
  run->shared = SharedHashes(header + run->description.substr(0, hashes));
  run->description.erase(0, hashes);
  run->payload = {&file, kHeaderBytes + front, payload};
  run->enclosed = {&file, kHeaderBytes + front + payload, enclosed};
  return {};
}

}  // namespace fleetprof::spool
