// Takes the input as each file of a spool, and as a dump that an app submits.

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "agent/library/numbering.h"
#include "agent/spool/encoding.h"
#include "agent/spool/spool.h"
#include "agent/watch/ledger.h"
#include "tests/agent/disk/simulated_disk.h"

namespace fleetprof {
namespace {

// No mutation would get past the checksum by itself.
std::string Sealed(std::string data) {
  spool::PutLittleEndian(spool::Crc32(data), &data);
  return data;
}

// A run file whose sizes agree unless the input's own first bytes spoil them.
std::string AsRunFile(const std::string& input) {
  const size_t hashes = input.size() / 256;
  std::string file = "FPRN";
  spool::PutLittleEndian<uint32_t>(spool::kFormatVersion, &file);
  spool::PutLittleEndian<uint32_t>(hashes, &file);
  spool::PutLittleEndian<uint32_t>(input.size() - 64 * hashes, &file);
  file.append(16, '\0');
  if (input.size() >= 2) file[static_cast<uint8_t>(input[0]) % 32] = input[1];
  return Sealed(file + input);
}

void ReadAsSpool(const std::string& input) {
  testing::SimulatedDisk disk;
  if (disk.MakeFolders("/s/runs")) std::abort();
  disk.Content("/s/FORMAT") = input;
  disk.Content("/s/tally") = Sealed(input.substr(0, 48));
  disk.Content("/s/taken") = input.substr(0, 1000);
  disk.Content("/s/artifacts/a.artifact") = "unused";
  disk.Content("/s/runs/1.run") = input;
  disk.Content("/s/runs/2.run") = Sealed(input);
  disk.Content("/s/runs/3.run") = AsRunFile(input);
  Ledger::Open(&disk, "/s").IgnoreError();
  spool::SharedHashes(input);

  std::unique_ptr<spool::Spool> spool;
  if (spool::Spool::Open({.folder = "/s", .fs = &disk}, &spool)) return;
  (void)spool->RemoveUnusedArtifacts();
  std::vector<std::string> names;
  if (spool->List("", 10, &names)) std::abort();
  for (const std::string& name : names) {
    spool::RunFile run;
    if (const spool::Error error = spool->Read(name, &run)) {
      if (spool->SetAside(name, error.message)) std::abort();
      continue;
    }
    std::string bytes;
    for (const spool::Extent& part : {run.payload, run.enclosed}) {
      if (part.file->Read(part.offset, part.size, &bytes)) std::abort();
    }
  }
}

void SubmitAsDump(const std::string& input) {
  agent::internal::QueuedRun run = {.bytes = input,
                                    .payload_size = input.size()};
  run.info.labels["model"] = input.substr(0, 64);
  agent::internal::Numbering().Apply({}, &run);
  agent::internal::Describe(run, "id", {}, "launch");
}

}  // namespace
}  // namespace fleetprof

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(data, data + size);
  fleetprof::ReadAsSpool(input);
  fleetprof::SubmitAsDump(input);
  return 0;
}
