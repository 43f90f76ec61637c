#include "bench/ingest/farm.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/compression.h"
#include "base/hash.h"
#include "bench/simulator/model.h"
#include "bench/support/must.h"
#include "schema/etdump/reader.h"
#include "schema/skeleton/split.h"

namespace fleetprof::bench {
namespace {

constexpr size_t kPoolBytes = 48 << 20;
constexpr absl::string_view kKernel = "native_call_";

}  // namespace

Farm::Farm(FarmSpec spec) : spec_(std::move(spec)) {
  const char* corpus = std::getenv("FLEETPROF_CORPUS");
  const auto model = Must(simulator::Model::FromFile(
      absl::StrCat(corpus == nullptr ? "../shared/corpus" : corpus, "/etdump/",
                   spec_.dump, ".etdp")));
  simulator::Random random(1);
  // Drawing times for every run would make the generator the bottleneck.
  do {
    const auto durations = model.Draw({}, {}, random);
    events_ = static_cast<double>(durations.size());
    launches_.push_back(model.Payload(durations));
  } while (launches_.size() <
           std::min<size_t>(997, kPoolBytes / launches_[0].size()));

  const std::string& dump = launches_[0];
  const size_t first = dump.rfind(std::string(kKernel));
  renamed_ = {first + kKernel.size()};
  const std::string name(&dump[first]);
  for (size_t at = dump.find(name); at < first; at = dump.find(name, at + 1)) {
    renamed_.push_back(at + kKernel.size());
  }
  const auto offsets = Must(kEtDumpFormat.read(dump, {})).time_offsets;
  std::string skeleton;
  for (const std::string& launch : launches_) {
    SplitDump split = TakeOutStamps(launch, offsets).value_or(SplitDump());
    stamps_.push_back(std::move(split.stamps));
    skeleton = std::move(split.skeleton);
  }
  for (int program = 0; program < spec_.programs && !skeleton.empty();
       ++program) {
    Rename(program, &skeleton);
    v1::SplitPayload& own = skeletons_.emplace_back();
    own.set_skeleton_sha256(Sha256Hex(skeleton));
    own.set_skeleton(ZstdCompress(skeleton));
  }
}

void Farm::Rename(uint64_t tag, std::string* dump) const {
  const std::string text = absl::StrFormat("%06x", tag & 0xffffff);
  for (const size_t at : renamed_) dump->replace(at, text.size(), text);
}

void Farm::Fill(uint64_t serial, v1::PushRequest* run) const {
  run->set_payload(launches_[serial % launches_.size()]);
  Rename(spec_.skeletons_repeat ? ProgramOf(serial) : serial,
         run->mutable_payload());
  Describe(serial, run);
}

void Farm::FillSplit(uint64_t serial, std::set<std::string>* sent,
                     v1::PushStreamRequest* request) const {
  const v1::SplitPayload& own = skeletons_[ProgramOf(serial)];
  v1::SplitPayload& split = *request->mutable_split();
  split.set_skeleton_sha256(own.skeleton_sha256());
  split.clear_skeleton();
  if (sent->insert(own.skeleton_sha256()).second)
    split.set_skeleton(own.skeleton());
  split.set_stamps(stamps_[serial % stamps_.size()]);
  Describe(serial, request->mutable_run());
}

void Farm::Describe(uint64_t serial, v1::PushRequest* run) const {
  const uint64_t device = serial % 1000;
  run->set_id(Sha256Hex(absl::StrCat(serial)).substr(0, 32));
  auto& labels = *run->mutable_labels();
  labels["model"] = absl::StrCat("model-", ProgramOf(serial));
  labels["method"] = "forward";
  labels["build"] = absl::StrCat(serial / 200 % 50);
  labels["device"] = absl::StrCat("device-", device);
  labels["device_type"] = absl::StrCat("type-", device % 5);
  labels["backend"] = "portable";
  for (int i = 0; i < spec_.extra_labels; ++i) {
    labels[absl::StrCat("label_", i)] = absl::StrCat(device % (i + 2));
  }
  run->mutable_context()->set_launch_id(run->id());
  run->mutable_context()->mutable_clock()->set_tick(v1::Clock::TICK_NANOSECOND);
}

}  // namespace fleetprof::bench
