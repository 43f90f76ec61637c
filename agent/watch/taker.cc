#include "agent/watch/taker.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/watch/log_part.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/status.h"
#include "google/protobuf/text_format.h"
#include "schema/chrome/reader.h"
#include "schema/console_log/reader.h"
#include "schema/etdump/reader.h"
#include "schema/formats/decode.h"
#include "schema/npu/reader.h"

namespace fleetprof {
namespace {

// As long as `serial` waits for the dump that may follow a report.
constexpr absl::Duration kReportPatience = absl::Seconds(5);
constexpr size_t kIdDigits = 32;
// Equals no digest, and is not the 0 of a field that was never recorded.
constexpr uint64_t kNoDigest = 1;

// Unlike the wire form, this has its labels sorted.
std::string DescriptionText(v1::PushRequest run) {
  run.clear_source_name();
  std::string text;
  google::protobuf::TextFormat::PrintToString(run, &text);
  return text;
}

uint64_t ContentDigest(const std::string& sha256) {
  return Ledger::Digest(sha256 + "  ");
}

bool Begins(absl::string_view content, const Ledger::Entry& entry) {
  return entry.held > 0 && entry.held <= content.size() &&
         ContentDigest(Sha256Hex(content.substr(0, entry.held))) ==
             entry.content;
}

absl::StatusOr<Trace> Decode(const Submission& run) {
  return DecodeRun(run.run, run.payload, run.attachments);
}

// Readers of streams keep what precedes a cut, and say so.
bool IsCut(const Trace& trace) {
  return std::any_of(trace.warnings.begin(), trace.warnings.end(),
                     [](const std::string& warning) {
                       return absl::StrContains(warning, "cut short");
                     });
}

// The entry by which a file is known again under another name.
Ledger::Entry Whereabouts(const Sighting& file, const std::string& sha256) {
  Ledger::Entry entry = {.content = Ledger::DigestOfHash(sha256)};
  if (file.sidecar != nullptr && file.sidecar->said.ok()) {
    entry.stamp = Ledger::Digest(file.sidecar->path);
    entry.described = Ledger::Digest(DescriptionText(file.sidecar->said->run));
  }
  return entry;
}

}  // namespace

// A file on its way to becoming a run.
struct Taker::Candidate {
  absl::string_view content() const { return run.payload.view(); }

  // The run of the bytes from `from` up to `end`. Its id follows from the file,
  // so if the agent dies between spooling it and noting that, the server sees
  // the same run again.
  Submission Part(size_t end) const {
    Submission part = run;
    const bool all = from == 0 && end == content().size();
    if (!all)
      part.payload = Bytes(std::string(content().substr(from, end - from)));
    if (!run.run.id().empty() && from == 0) return part;
    const Stamp& stamp = file.stamp;
    part.run.set_id(
        Sha256Hex(absl::StrCat(
                      stamp.inode, " ",
                      all ? sha256 : Sha256Hex(content().substr(0, end)), " ",
                      description, " ", absl::ToUnixNanos(stamp.modified)))
            .substr(0, kIdDigits));
    if (!part.run.context().has_device_time()) {
      *part.run.mutable_context()->mutable_device_time() =
          ToTimestamp(stamp.modified);
    }
    return part;
  }

  const Sighting& file;
  Submission run;
  std::string sha256;
  std::string description;
  size_t from = 0;         // Earlier runs hold the bytes before this.
  bool continued = false;  // They have the same description.
  bool sent = false;       // It lacks only its entry.
  Ledger::Entry entry;     // What the ledger is to say.
};

bool IsConsoleLog(absl::string_view content) {
  const absl::string_view head = content.substr(0, kFormatHeadBytes);
  return !kEtDumpFormat.recognises(content) &&
         !kNpuSamplesFormat.recognises(head) &&
         !kChromeFormat.recognises(head) &&
         (kConsoleLogFormat.recognises(content) || HoldsLogResults(content));
}

Taker::Taker(Options options, Outbox* outbox, Ledger ledger)
    : options_(options), outbox_(*outbox), ledger_(std::move(ledger)) {}

bool Taker::IsTaken(const std::string& path, const Stamp& stamp) {
  (void)ledger_.Find(stamp.Identity());
  const std::optional<Ledger::Entry> entry = ledger_.Find(path);
  if (!entry) return false;
  if (entry->launch != 0) (void)ledger_.Find(stamp.Lineage());
  return entry->stamp == Ledger::Digest(stamp.Text()) &&
         entry->described != 0 && !resend_.contains(path);
}

bool Taker::Replaces(const std::string& path, absl::string_view content) {
  const std::optional<Ledger::Entry> entry = ledger_.Find(path);
  return entry && entry->modified != kNoDigest && !Begins(content, *entry);
}

bool Taker::Trailed(const std::string& path, const Sidecar& sidecar) {
  const std::optional<Ledger::Entry> entry = ledger_.Find(path);
  return entry && entry->trailed == Ledger::Digest(sidecar.stamp.Text());
}

// The entry of the runs that hold the start of the file, or all of it.
std::optional<Ledger::Entry> Taker::FindEarlier(const Candidate& candidate) {
  const Sighting& file = candidate.file;
  const Ledger::Entry& now = candidate.entry;
  for (const bool same_file : {true, false}) {
    const std::optional<Ledger::Entry> earlier =
        ledger_.Find(same_file ? file.stamp.Lineage() : file.path);
    if (!earlier || !Begins(candidate.content(), *earlier)) continue;
    const bool grew = now.size > earlier->size;
    if (grew && file.recording) break;
    const bool written = file.seen_written || earlier->modified != now.modified;
    if (!written || (grew && same_file) ||
        earlier->described == now.described) {
      return earlier;
    }
  }
  return std::nullopt;
}

// A dump that was moved may have left its sidecar, or the flags of its day,
// behind. Only another sidecar that says something else makes it a new run.
bool Taker::WasMoved(const Candidate& candidate) {
  const Sighting& file = candidate.file;
  const auto before = ledger_.Find(file.stamp.Identity());
  const Ledger::Entry now = Whereabouts(file, candidate.sha256);
  if (!before || before->content != now.content) return false;
  if (file.sidecar == nullptr || before->described == now.described)
    return true;
  return before->stamp == now.stamp && !file.seen_written;
}

// Fills in what earlier runs hold of the file.
void Taker::Recall(Candidate& candidate) {
  Ledger::Entry& entry = candidate.entry;
  if (const std::optional<Ledger::Entry> earlier = FindEarlier(candidate)) {
    if (entry.size <= earlier->size) entry.described = earlier->described;
    candidate.continued = earlier->described == entry.described;
    candidate.from = entry.held = earlier->held;
    entry.content = earlier->content;
    entry.id = earlier->id;
    entry.launch = earlier->launch;
    entry.inferences = earlier->inferences;
    return;
  }
  const Sighting& file = candidate.file;
  const Ledger::Entry named = ledger_.Find(file.path).value_or(Ledger::Entry());
  const v1::PushRequest& run = candidate.run.run;
  // An entry with only its first two fields has the ids in its `content`.
  candidate.sent = (named.stamp == entry.stamp && !file.seen_written) ||
                   WasMoved(candidate) ||
                   (named.described == 0 &&
                    named.content == Ledger::Digest(absl::StrCat(
                                         candidate.sha256, " ", run.id(), " ",
                                         run.context().launch_id())));
}

bool Taker::IsToBeResent(const Candidate& candidate) {
  if (!resend_.contains(candidate.file.path)) return false;
  const std::optional<Ledger::Entry> named = ledger_.Find(candidate.file.path);
  return named && Begins(candidate.content(), *named) &&
         named->id ==
             Ledger::Digest(candidate.Part(candidate.entry.size).run.id()) &&
         named->size == candidate.entry.size;
}

absl::StatusOr<Taker::Result> Taker::Take(const Sighting& file,
                                          absl::Duration quiet) {
  if (!file.run) return absl::InternalError("it has not been read");
  Candidate candidate = {.file = file, .run = *file.run};
  v1::PushRequest& run = candidate.run.run;
  if (Label(run.labels(), "device").empty()) {
    (*run.mutable_labels())["device"] = outbox_.device();
  }
  candidate.sha256 = Sha256Hex(candidate.content());
  candidate.description = DescriptionText(run);
  Ledger::Entry& entry = candidate.entry;
  entry = {
      .stamp = Ledger::Digest(file.stamp.Text()),
      .modified = static_cast<uint64_t>(absl::ToUnixNanos(file.stamp.modified)),
      .described = Ledger::Digest(candidate.description),
      .size = candidate.content().size()};
  if (file.sidecar != nullptr && file.sidecar->trailed) {
    entry.trailed = Ledger::Digest(file.sidecar->stamp.Text());
  }

  if (!IsToBeResent(candidate)) Recall(candidate);
  absl::StatusOr<Result> result =
      !file.recording && IsConsoleLog(candidate.content())
          ? TakeLog(candidate, quiet)
          : TakeDump(candidate, quiet);
  if (!absl::IsResourceExhausted(result.status())) resend_.erase(file.path);
  return result;
}

absl::StatusOr<Taker::Result> Taker::TakeDump(Candidate& candidate,
                                              absl::Duration quiet) {
  const Sighting& file = candidate.file;
  const size_t size = candidate.content().size();
  const bool closed = file.writer == Writer::kNone;
  const bool gone = quiet == absl::InfiniteDuration();
  if (candidate.from == size) {
    if (file.seen_written) {
      LogInfo("the same bytes with the same labels are no new run",
              {{"file", file.path}});
    }
    Record(candidate);
    return Result{.removable = closed};
  }
  Submission run = candidate.Part(size);
  const absl::StatusOr<Trace> trace = Decode(run);
  const bool whole = trace.ok() && !IsCut(*trace);
  // Samples may be cut at any record without a sign.
  const bool endless = trace.ok() && trace->format == kNpuSamplesFormatName;
  const bool finished = candidate.sent || (options_.once && (closed || whole));
  if (!finished && quiet < options_.patience &&
      (!whole || (endless && !closed))) {
    return Result{.wait = options_.patience};
  }
  if (!candidate.sent && !trace.ok()) {
    if (candidate.from > 0) {
      return absl::DataLossError(
          "it grew after it was taken, and what was added is no run by itself");
    }
    // The server sets a damaged dump aside, where `status` and its metrics show
    // it. Any other file may be anything, and stays here.
    if (gone || !closed || !kEtDumpFormat.recognises(candidate.content())) {
      return Invalid(trace.status().message());
    }
  } else if (!candidate.sent && !whole && !closed) {
    if (gone) return absl::DataLossError("it was seen only in part");
    if (file.writer == Writer::kLikely)
      return Result{.wait = absl::InfiniteDuration()};
  }
  RETURN_IF_ERROR(Spool(candidate, std::move(run), trace.ok() ? size : 0));
  return Result{.spooled = !candidate.sent,
                .removable = !candidate.sent && trace.ok() &&
                             (closed || (whole && !endless))};
}

absl::StatusOr<Taker::Result> Taker::TakeLog(Candidate& candidate,
                                             absl::Duration quiet) {
  const LogPart part = FindLogPart(candidate.content(), candidate.from);
  absl::Duration wait;
  if (part.rest == LogPart::Rest::kCut) wait = options_.patience;
  if (part.rest == LogPart::Rest::kDoubtful && !options_.once) {
    wait = std::min(kReportPatience, options_.patience);
  }
  // A benchmark can be silent for minutes.
  const Writer writer = candidate.file.writer;
  if (part.running && (writer == Writer::kOpen || writer == Writer::kLikely)) {
    wait = absl::InfiniteDuration();
  }
  const bool all = candidate.sent || quiet >= wait;
  Result result = {.removable = all && !candidate.sent &&
                                part.end == candidate.entry.size &&
                                writer == Writer::kNone};
  if (!all) result.wait = wait;
  Ledger::Entry& entry = candidate.entry;
  if (!all) entry.stamp = kNoDigest;

  Submission run = candidate.Part(all ? part.end : part.whole);
  const absl::StatusOr<Trace> trace = Decode(run);
  if (!trace.ok()) {
    if (!all) return result;
    if (candidate.from == 0 && !candidate.sent) {
      if (!options_.once && quiet < options_.patience) {
        return Result{.wait = options_.patience};
      }
      return Invalid(trace.status().message());
    }
    if (part.malformed) {
      // The server sets it aside with the reason, and later lines still count.
      RETURN_IF_ERROR(Spool(candidate, std::move(run), part.resume));
      return Result{.spooled = !candidate.sent};
    }
    // What was added is the runner's other output.
    Record(candidate);
    result.removable = result.removable && part.rest != LogPart::Rest::kCut;
    return result;
  }

  // The parts of one start of the runner are one launch.
  const std::vector<Block>& blocks = trace->layout->blocks;
  v1::Context& context = *run.run.mutable_context();
  const bool loads = !blocks.empty() && blocks.front().kind == BlockKind::kLoad;
  if (!candidate.continued ||
      (context.launch_id().empty() && (part.after_restart || loads))) {
    entry.launch = Ledger::Digest(run.run.id());
    entry.inferences = 0;
  }
  if (context.launch_id().empty()) {
    context.set_launch_id(absl::StrCat(absl::Hex(entry.launch)));
  }
  if (entry.inferences > 0) {
    context.set_first_inference_index(context.first_inference_index() +
                                      entry.inferences);
  }
  const LogExtent extent = ExtentOf(*trace);
  // An id names only a run's first launch.
  if (extent.last_launch > 0) {
    entry.launch = Ledger::Digest(run.run.id() + " last");
    entry.inferences = 0;
  }
  entry.inferences += extent.inferences;
  RETURN_IF_ERROR(
      Spool(candidate, std::move(run), all ? part.resume : part.whole));
  result.spooled = !candidate.sent;
  return result;
}

absl::Status Taker::Spool(Candidate& candidate, Submission run, size_t held) {
  Ledger::Entry& entry = candidate.entry;
  if (!candidate.sent) {
    entry.id = candidate.from == 0 ? Ledger::Digest(run.run.id()) : 0;
    RETURN_IF_ERROR(outbox_.TryAdd(std::move(run)));
  }
  entry.held = held;
  entry.content = ContentDigest(
      held == entry.size ? candidate.sha256
                         : Sha256Hex(candidate.content().substr(0, held)));
  Record(candidate);
  // If this fails, the end of the scan tries again and reports it.
  if (!candidate.sent) ledger_.Sync().IgnoreError();
  return absl::OkStatus();
}

void Taker::Record(const Candidate& candidate) {
  const Sighting& file = candidate.file;
  if (candidate.entry.launch != 0)
    ledger_.Record(file.stamp.Lineage(), candidate.entry);
  if (candidate.entry.stamp != kNoDigest &&
      (!candidate.sent || !ledger_.Find(file.stamp.Identity()))) {
    ledger_.Record(file.stamp.Identity(), Whereabouts(file, candidate.sha256));
  }
  ledger_.Record(file.path, candidate.entry);
}

void Taker::Skip(const Sighting& file) {
  Ledger::Entry entry = ledger_.Find(file.path).value_or(Ledger::Entry());
  entry.stamp = Ledger::Digest(file.stamp.Text());
  if (entry.described == 0) entry.described = kNoDigest;
  ledger_.Record(file.path, entry);
  resend_.erase(file.path);
}

// The next file there is another one, even with this inode and these times.
void Taker::NoteRemoved(const Sighting& file) {
  Ledger::Entry entry = ledger_.Find(file.path).value_or(Ledger::Entry());
  entry.modified = kNoDigest;
  ledger_.Record(file.path, entry);
  ledger_.Record(file.stamp.Identity(), {});
  if (entry.launch != 0) ledger_.Record(file.stamp.Lineage(), {});
}

}  // namespace fleetprof
