#include "agent/monitor/mapped_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/file.h"
#include "base/status.h"
#include "rapidjson/document.h"
#include "rapidjson/error/en.h"

namespace fleetprof::monitor {
namespace {

constexpr uint64_t kAddressSpace = uint64_t{1} << 32;
constexpr uint64_t kHighestHostAddress = uint64_t{1} << 62;

absl::StatusOr<uint64_t> HexField(const rapidjson::Value& entry,
                                  const char* name) {
  const auto member = entry.FindMember(name);
  if (member == entry.MemberEnd() || !member->value.IsString()) {
    return Invalid("\"", name, R"(" must be a string such as "0x60000000")");
  }
  return About(name, ParseHex(member->value.GetString()));
}

absl::StatusOr<MemoryRegion> ParseRegion(const rapidjson::Value& entry) {
  if (!entry.IsObject()) return Invalid("it is not an object");
  MemoryRegion region;
  ASSIGN_OR_RETURN(region.host, HexField(entry, "host"));
  ASSIGN_OR_RETURN(region.device, HexField(entry, "device"));
  ASSIGN_OR_RETURN(region.size, HexField(entry, "size"));
  if (region.host % 4 != 0 || region.device % 4 != 0) {
    return Invalid("its addresses must be multiples of 4");
  }
  if (region.device >= kAddressSpace || region.size > kAddressSpace ||
      region.host > kHighestHostAddress) {
    return Invalid("it lies outside the address space");
  }
  return region;
}

class MappedMemory : public TargetMemory {
 public:
  MappedMemory(std::string path, Descriptor file, const struct stat& opened,
               std::vector<MemoryRegion> regions)
      : path_(std::move(path)),
        file_(std::move(file)),
        opened_(opened),
        regions_(std::move(regions)),
        mappings_(regions_.size()) {}

  absl::StatusOr<std::string> Read(uint32_t address, size_t size) override {
    const auto region = std::find_if(
        regions_.begin(), regions_.end(), [&](const MemoryRegion& entry) {
          return address >= entry.device &&
                 address + uint64_t{size} <= entry.device + entry.size;
        });
    if (region == regions_.end()) return OutsideMap(address, size);
    const uint64_t offset = address - region->device;
    RETURN_IF_ERROR(CheckFileHolds(region->host + offset + size));
    std::shared_ptr<const char>& start = mappings_[region - regions_.begin()];
    if (start == nullptr) {
      ASSIGN_OR_RETURN(start, Map(*region));
    }

    // Device memory takes only aligned reads, which memcpy does not promise.
    const auto* words =
        reinterpret_cast<const volatile uint32_t*>(start.get() + offset);
    std::string bytes(size, '\0');
    for (size_t i = 0; i < size / sizeof(uint32_t); ++i) {
      const uint32_t word = words[i];
      std::memcpy(&bytes[i * sizeof(word)], &word, sizeof(word));
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    return bytes;
  }

 private:
  absl::Status OutsideMap(uint32_t address, size_t size) const {
    return absl::OutOfRangeError(absl::StrCat(
        "the ", size, " bytes at ", Hex(address),
        " are outside the memory map, which covers ",
        absl::StrJoin(regions_, ", ",
                      [](std::string* out, const MemoryRegion& region) {
                        absl::StrAppend(out, Hex(region.device), " up to ",
                                        Hex(region.device + region.size));
                      }),
        "; it must hold EventRecorderInfo, the status and the ring"));
  }

  // A simulator that starts again makes its file anew, and reading past a
  // mapped file's end is fatal.
  absl::Status CheckFileHolds(uint64_t end) const {
    if (!S_ISREG(opened_.st_mode)) return absl::OkStatus();
    struct stat now = {};
    if (stat(path_.c_str(), &now) != 0 || now.st_ino != opened_.st_ino) {
      return absl::UnavailableError(path_ + " was removed or replaced");
    }
    if (std::cmp_less(now.st_size, end)) {
      return absl::FailedPreconditionError(
          absl::StrCat(path_, " has ", now.st_size,
                       " bytes, but the memory map's \"host\" leads to offset ",
                       Hex(end), " in it"));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const char>> Map(
      const MemoryRegion& region) const {
    const size_t skipped = region.host % sysconf(_SC_PAGESIZE);
    const size_t size = skipped + region.size;
    void* pages = mmap(nullptr, size, PROT_READ, MAP_SHARED, file_.get(),
                       static_cast<off_t>(region.host - skipped));
    if (pages == MAP_FAILED) {
      return Invalid(
          ErrnoStatus(absl::StrCat(path_, ": mapping ", Hex(region.host)))
              .message());
    }
    return std::shared_ptr<const char>(
        static_cast<const char*>(pages) + skipped,
        [pages, size](const char* /*start*/) { munmap(pages, size); });
  }

  const std::string path_;
  const Descriptor file_;
  const struct stat opened_;
  const std::vector<MemoryRegion> regions_;
  std::vector<std::shared_ptr<const char>> mappings_;  // Made on first use.
};

}  // namespace

absl::StatusOr<uint64_t> ParseHex(absl::string_view text) {
  uint64_t value = 0;
  if (absl::SimpleHexAtoi(text, &value)) return value;
  return Invalid("\"", text, "\" is not a hexadecimal number");
}

absl::StatusOr<std::vector<MemoryRegion>> ParseMemoryMap(
    absl::string_view json) {
  rapidjson::Document document;
  document
      .Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseCommentsFlag |
             rapidjson::kParseTrailingCommasFlag>(json.data(), json.size());
  if (document.HasParseError()) {
    return Invalid("it is not JSON in UTF-8: at byte ",
                   document.GetErrorOffset(), ": ",
                   rapidjson::GetParseError_En(document.GetParseError()));
  }
  if (!document.IsObject() || !document.HasMember("memoryMap") ||
      !document["memoryMap"].IsArray() || document["memoryMap"].Empty()) {
    return Invalid(
        R"(it must be like {"memoryMap": [{"host": "0x84000000", "device": )"
        R"("0x60000000", "size": "0x100000"}]})");
  }
  std::vector<MemoryRegion> regions;
  for (const rapidjson::Value& entry : document["memoryMap"].GetArray()) {
    ASSIGN_OR_RETURN(
        const MemoryRegion region,
        About(absl::StrCat("entry ", regions.size() + 1), ParseRegion(entry)));
    regions.push_back(region);
  }
  return regions;
}

absl::StatusOr<std::unique_ptr<TargetMemory>> MapMemory(
    const std::string& path, std::vector<MemoryRegion> regions) {
  // O_SYNC makes a mapping of /dev/mem uncached.
  absl::StatusOr<Descriptor> file =
      OpenFile(path, O_RDONLY | O_SYNC | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) {
    return absl::UnavailableError(file.status().message());
  }
  RETURN_IF_ERROR(file.status());
  struct stat opened = {};
  if (fstat(file->get(), &opened) != 0) return ErrnoStatus(path);
  return std::make_unique<MappedMemory>(path, *std::move(file), opened,
                                        std::move(regions));
}

}  // namespace fleetprof::monitor
