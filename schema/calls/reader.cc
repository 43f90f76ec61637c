#include "schema/calls/reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/pump.h"
#include "schema/warnings.h"

namespace fleetprof::calls {
namespace {

// What starting a parser counts for, so that tiny frames meet a limit too.
constexpr size_t kLeastFrameBytes = 64;

bool EndsWithLineBreak(absl::string_view text) {
  const absl::string_view last_line =
      text.substr(text.find_last_of("\r\n") + 1);
  return last_line.empty() || last_line == "..." ||
         absl::StartsWith(absl::StripLeadingAsciiWhitespace(last_line), "#");
}

}  // namespace

// A stream whose first bytes can be looked at before they are read.
class RecordingReader::Lookahead : public ByteStream {
 public:
  explicit Lookahead(ByteStream& source) : source_(source) {}

  absl::StatusOr<absl::string_view> Peek() {
    constexpr size_t kHeadBytes = 32;
    ASSIGN_OR_RETURN(head_, ReadUpTo(source_, kHeadBytes));
    return absl::string_view(head_);
  }

  absl::StatusOr<size_t> Read(char* buffer, size_t size) override {
    if (head_.empty()) return source_.Read(buffer, size);
    const size_t got = head_.copy(buffer, size);
    head_.erase(0, got);
    return got;
  }

 private:
  ByteStream& source_;
  std::string head_;
};

RecordingReader::RecordingReader(ByteStream& payload)
    : payload_(std::make_unique<Lookahead>(payload)) {}

RecordingReader::RecordingReader(const Bytes& payload)
    : owned_payload_(OpenStream(payload, kMaxStreamedBytes)),
      payload_(std::make_unique<Lookahead>(*owned_payload_)) {}

RecordingReader::~RecordingReader() = default;

absl::Status RecordingReader::Start() {
  ASSIGN_OR_RETURN(const absl::string_view head, payload_->Peek());
  if (!IsPackedRecording(head)) {
    streams_.emplace_back(kFirstStreamName);
    splitter_.emplace(*payload_);
    return absl::OkStatus();
  }
  packed_ = std::make_unique<PackedReader>(*payload_);
  ASSIGN_OR_RETURN(manifest_, packed_->ReadManifest());
  return absl::OkStatus();
}

absl::StatusOr<bool> RecordingReader::OpenNextStream() {
  if (packed_ == nullptr) return false;
  ASSIGN_OR_RETURN(const auto member, packed_->NextMember());
  if (!member) {
    member_.reset();
    packed_.reset();
    return false;
  }
  if (streams_.size() == kMaxStreams) {
    return Invalid("it has more than the limit of ", FormatCount(kMaxStreams),
                   " streams");
  }
  if (!stream_names_.insert(member->name).second ||
      manifest_.contains(member->name)) {
    return Invalid("it has two files named ", Quoted(member->name));
  }
  streams_.push_back(member->name);
  stream_from_fleetprof_ = false;

  auto content = std::make_unique<Lookahead>(*packed_);
  ASSIGN_OR_RETURN(const absl::string_view head, content->Peek());
  if (IsGzip(head)) {
    if (member->size > kMaxRunBytes) {
      return Invalid(member->name, " is gzipped and larger than the limit of ",
                     FormatBytes(kMaxRunBytes));
    }
    ASSIGN_OR_RETURN(std::string gzip, ReadUpTo(*content, member->size));
    member_ = OpenStream(Bytes(std::move(gzip)), kMaxStreamedBytes);
  } else {
    member_ = std::move(content);
  }
  splitter_.emplace(*member_);
  return true;
}

std::string RecordingReader::ExplainCut(
    const Document& document, const absl::StatusOr<Frame>& frame) const {
  if (absl::IsInvalidArgument(frame.status())) return "";
  if (document.damaged) return "the gzip data is cut or damaged";
  if (!EndsWithLineBreak(document.text)) {
    return "the file does not end with a line break; add one if it is whole";
  }
  if (absl::IsDataLoss(frame.status())) {
    return std::string(frame.status().message());
  }
  if (!frame.ok()) return "";
  if (tree_.root() == nullptr) {
    return absl::StartsWith(document.text, "---") ? "nothing follows \"---\""
                                                  : "the file holds nothing";
  }
  if (EndsAbruptly(*tree_.root())) return "its last value has no contents";
  // fleetprof's recorder writes this key last, so that every cut shows.
  if (stream_from_fleetprof_ && frame->type == FrameType::kCall &&
      !frame->duration_ns) {
    return "\"duration_ns\" is missing";
  }
  return "";
}

absl::StatusOr<std::optional<Frame>> RecordingReader::Interpret(
    const Document& document, Data data) {
  text_bytes_ += std::max(document.text.size(), kLeastFrameBytes);
  if (text_bytes_ > kMaxStreamedBytes) {
    return Invalid("the recording is larger than the limit of ",
                   FormatBytes(kMaxStreamedBytes));
  }
  budget_.StartFrame();
  const absl::Status parsed =
      tree_.Parse(document.text, document.first_line, &budget_);
  absl::StatusOr<Frame> frame = Frame();
  if (!parsed.ok()) {
    frame = parsed;
  } else if (tree_.root() != nullptr) {
    frame = ParseFrame(*tree_.root(), data, &budget_);
  }
  if (const std::string why = document.last ? ExplainCut(document, frame) : "";
      !why.empty()) {
    cut_ = true;
    Warn(absl::StrCat("the last frame, at line ", document.first_line,
                      ", is cut and was left out: ", why));
    return std::optional<Frame>();
  }
  if (!frame.ok()) {
    return Invalid("the frame at line ", document.first_line, ": ",
                   frame.status().message());
  }
  if (tree_.root() == nullptr) return std::optional<Frame>();
  Inspect(*frame);
  return std::optional(*std::move(frame));
}

void RecordingReader::Inspect(const Frame& frame) {
  stream_from_fleetprof_ |= frame.from_fleetprof;
  if (frame.type == FrameType::kUnknown) {
    Warn(absl::StrCat("frames of the unknown type ", Quoted(frame.type_name),
                      " were passed over"));
  } else {
    ++known_frames_;
  }
  if (frame.generated) {
    Warn(
        "pseudorandom tensors were made by IREE's rule since November 2022; "
        "an older trace meant other values");
  }
  if (frame.path.empty()) return;
  const auto file = manifest_.find(frame.path);
  if (frame.path == kStandardInput) {
    Warn("a module came from standard input, so it is not in the recording");
  } else if (file == manifest_.end()) {
    Warn(absl::StrCat(Quoted(frame.path), " is not in the recording"));
  } else if (!frame.sha256.empty() && frame.sha256 != file->second) {
    Warn(absl::StrCat(Quoted(frame.path), " changed after it was recorded"));
  }
}

void RecordingReader::Warn(const std::string& warning) {
  AddWarning(absl::StrCat(streams_.back(), ": ", warning), &warnings_);
}

absl::StatusOr<std::optional<Frame>> RecordingReader::Next(Data data) {
  if (!std::exchange(started_, true)) {
    if (const absl::Status status = Start(); !status.ok()) {
      return Invalid(status.message());
    }
  }
  while (true) {
    if (!splitter_) {
      const absl::StatusOr<bool> opened = OpenNextStream();
      if (!opened.ok()) return Invalid(opened.status().message());
      if (!*opened) break;
      continue;
    }
    ASSIGN_OR_RETURN(const std::optional<Document> document,
                     About(streams_.back(), splitter_->Next()));
    if (!document) {
      splitter_.reset();
      continue;
    }
    auto frame = Interpret(*document, data);
    if (!frame.ok()) return About(streams_.back(), frame.status());
    if (frame->has_value()) return frame;
  }
  if (known_frames_ > 0) return std::optional<Frame>();
  return Invalid("it holds no whole frame of a call recording",
                 warnings_.empty() ? "" : "; " + warnings_.front());
}

absl::StatusOr<std::optional<Frame>> RecordingReader::NextCall(Data data) {
  while (true) {
    ASSIGN_OR_RETURN(std::optional<Frame> frame, Next(data));
    if (!frame || frame->type == FrameType::kCall) return frame;
  }
}

}  // namespace fleetprof::calls
