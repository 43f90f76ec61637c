#include "schema/vela/database.h"

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/compression.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

constexpr uint32_t kCommandBytes = 4;

using Fields = std::vector<absl::string_view>;

// Regor does not escape the quotes inside a field, which rules out a CSV
// library: a quoted field ends at the first quote that a comma follows.
void SplitRow(absl::string_view line, Fields* fields) {
  fields->clear();
  while (true) {
    const bool quoted = !line.empty() && line.front() == '"';
    if (quoted) line.remove_prefix(1);
    const size_t end = line.find(quoted ? "\"," : ",");
    if (end == absl::string_view::npos) {
      if (quoted && !line.empty() && line.back() == '"') line.remove_suffix(1);
      fields->push_back(line);
      return;
    }
    fields->push_back(line.substr(0, end));
    line.remove_prefix(end + (quoted ? 2 : 1));
  }
}

// One <table>, read a row at a time. One that is absent has no rows. The first
// fault ends the rows and is kept in status().
class CsvTable {
 public:
  CsvTable(const pugi::xml_node& root, const char* name)
      : name_(name),
        node_(root.find_child_by_attribute("table", "name", name)),
        rest_(node_.text().get()) {
    NextLine(&header_);
    free_text_ =
        std::find(header_.begin(), header_.end(), "name") - header_.begin();
  }

  bool exists() const { return !node_.empty(); }
  const absl::Status& status() const { return status_; }

  bool Has(absl::string_view column) const {
    return std::find(header_.begin(), header_.end(), column) != header_.end();
  }

  bool NextRow() {
    if (!status_.ok() || !NextLine(&row_)) return false;
    ++row_number_;
    // A tensor's name can hold what looks like the end of a field.
    if (row_.size() > header_.size() && free_text_ < std::ssize(header_)) {
      row_.erase(row_.begin() + free_text_,
                 row_.end() - (std::ssize(header_) - free_text_));
    }
    if (row_.size() != header_.size()) {
      Fail(absl::StrCat("has ", Counted(row_.size(), "field"),
                        ", but the header has ", header_.size()));
    }
    return status_.ok();
  }

  absl::string_view Text(absl::string_view column) {
    const auto found = std::find(header_.begin(), header_.end(), column);
    if (found != header_.end()) return row_[found - header_.begin()];
    status_.Update(
        Invalid("the table \"", name_, "\" has no column \"", column, "\""));
    return {};
  }

  int32_t Number(absl::string_view column) {
    int32_t value = 0;
    const absl::string_view text = Text(column);
    if (absl::SimpleAtoi(text, &value)) return value;
    Fail(absl::StrCat("has \"", Shorten(text, 40), "\" for ", column,
                      ", which must be a whole number"));
    return 0;
  }

  void Fail(absl::string_view fault) {
    status_.Update(
        Invalid("row ", row_number_, " of the table \"", name_, "\" ", fault));
  }

 private:
  bool NextLine(Fields* fields) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    if (rest_.empty()) return false;
    const absl::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(line.size());
    SplitRow(absl::StripTrailingAsciiWhitespace(line), fields);
    if (fields->size() <= kMaxColumns) return true;
    Fail(absl::StrCat("has more than the limit of ", kMaxColumns, " fields"));
    return false;
  }

  static constexpr size_t kMaxColumns = 1024;

  const char* name_;
  pugi::xml_node node_;
  absl::string_view rest_;
  Fields header_;
  Fields row_;
  ptrdiff_t free_text_ = 0;
  size_t row_number_ = 0;
  absl::Status status_;
};

// From an id in some table to a place in VelaDatabase::operators, or -1.
using SourceMap = absl::flat_hash_map<int32_t, int32_t>;

int32_t SourceOf(const SourceMap& map, int32_t id, int32_t otherwise = -1) {
  const auto found = map.find(id);
  return found == map.end() ? otherwise : found->second;
}

absl::StatusOr<SourceMap> ReadSources(CsvTable table, VelaDatabase* database) {
  SourceMap sources;
  database->has_ext_keys = table.Has("ext_key");
  while (table.NextRow()) {
    const int32_t id = table.Number("id");
    if (!sources.try_emplace(id, database->operators.size()).second) {
      table.Fail(absl::StrCat("repeats the id ", id));
    }
    if (sources.size() > kMaxDistinctEvents) {
      table.Fail("is past the limit of " + FormatCount(kMaxDistinctEvents) +
                 " operators");
    }
    // The Python compiler leaves the field empty where Regor writes -1.
    const bool keyed = database->has_ext_keys && !table.Text("ext_key").empty();
    database->operators.push_back(
        {.id = id,
         .type = Shorten(table.Text("operator"), kMaxLabelValueBytes),
         .ext_key = keyed ? std::max(table.Number("ext_key"), -1) : -1});
  }
  RETURN_IF_ERROR(table.status());
  return sources;
}

// "No source" is -1 or 0, by compiler; neither is then the id of a source.
absl::StatusOr<SourceMap> ReadLinks(CsvTable table, const SourceMap& sources) {
  SourceMap links;
  while (table.NextRow()) {
    const int32_t id = table.Number("id");
    links[id] = SourceOf(sources, table.Number("source_id"));
  }
  RETURN_IF_ERROR(table.status());
  return links;
}

// How the rows of the queue lead back to source operators.
struct QueueLinks {
  SourceMap optimised;
  SourceMap scheduled;
  absl::flat_hash_set<int32_t> chained;  // Scheduled ids of sub-operations.
};

absl::StatusOr<QueueLinks> ReadQueueLinks(const pugi::xml_node& root,
                                          const SourceMap& sources) {
  QueueLinks links;
  ASSIGN_OR_RETURN(links.optimised, ReadLinks({root, "optimised"}, sources));
  ASSIGN_OR_RETURN(links.scheduled, ReadLinks({root, "perf"}, sources));
  CsvTable groups(root, "group");
  while (groups.NextRow()) {
    const int32_t id = groups.Number("id");
    if (id != groups.Number("group_id")) links.chained.insert(id);
  }
  RETURN_IF_ERROR(groups.status());
  return links;
}

absl::Status ReadQueue(CsvTable table, const QueueLinks& links,
                       VelaDatabase* database) {
  // Vela before 3.12 gave the offset after each command, not that of it.
  const int64_t correction = database->has_ext_keys ? 0 : kCommandBytes;
  const bool scheduled = table.Has("scheduled_id");
  std::map<int32_t, CommandStream> streams;
  while (table.NextRow()) {
    CommandStream& stream = streams[table.Number("cmdstream_id")];
    const int64_t offset = table.Number("offset") - correction;
    if (offset < (stream.empty() ? 0 : stream.back().boundary)) {
      table.Fail("has an offset that is not past the one before it");
    }
    if (streams.size() > kMaxCommandStreams) {
      table.Fail("is past the limit of " + FormatCount(kMaxCommandStreams) +
                 " command streams");
    }
    int32_t source = SourceOf(links.optimised, table.Number("optimised_id"));
    bool chained = false;
    if (scheduled) {
      const int32_t id = table.Number("scheduled_id");
      source = SourceOf(links.scheduled, id, source);
      chained = links.chained.contains(id) && !stream.empty();
    }
    if (!chained) {
      if (!stream.empty()) stream.back().boundary = offset;
      stream.push_back({.source = source});
    }
    stream.back().boundary = offset + kCommandBytes;
  }
  RETURN_IF_ERROR(table.status());
  if (streams.empty()) {
    return Invalid("its queue is empty, so Vela put no operator on the NPU");
  }
  for (auto& [id, stream] : streams) {
    database->streams.push_back(std::move(stream));
  }
  return absl::OkStatus();
}

absl::StatusOr<VelaDatabase> ParseAttachment(const Bytes& content) {
  ASSIGN_OR_RETURN(const Bytes xml, Unwrap(content, kMaxVelaDatabaseBytes));
  return ParseVelaDatabase(xml.view());
}

}  // namespace

absl::StatusOr<VelaDatabase> ParseVelaDatabase(absl::string_view xml) {
  // Every element costs memory, and Vela writes about ten.
  constexpr ptrdiff_t kMaxTags = 1'000'000;
  if (xml.size() > kMaxVelaDatabaseBytes ||
      std::count(xml.begin(), xml.end(), '<') > kMaxTags) {
    return Invalid("it is past the limit of ",
                   FormatBytes(kMaxVelaDatabaseBytes), " or ",
                   FormatCount(kMaxTags), " tags for a Vela database");
  }
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(xml.data(), xml.size());
  if (!parsed) {
    return Invalid("its XML is cut short or damaged at byte ", parsed.offset,
                   " (", parsed.description(), ")");
  }
  const pugi::xml_node root = document.child("debug");
  for (const char* name : {"source", "optimised", "queue"}) {
    if (CsvTable(root, name).exists()) continue;
    return Invalid("it has no table \"", name,
                   "\"; give the MODEL_debug.xml that 'vela "
                   "--enable-debug-db' writes");
  }
  VelaDatabase database = {
      .model = Shorten(root.attribute("source").value(), kMaxLabelValueBytes)};
  ASSIGN_OR_RETURN(const SourceMap sources,
                   ReadSources({root, "source"}, &database));
  ASSIGN_OR_RETURN(const QueueLinks links, ReadQueueLinks(root, sources));
  RETURN_IF_ERROR(ReadQueue({root, "queue"}, links, &database));
  return database;
}

absl::StatusOr<std::optional<VelaDatabase>> FindVelaDatabase(
    const std::vector<Attachment>& attachments) {
  const Attachment* attachment =
      FindAttachment(attachments, v1::ARTIFACT_KIND_VELA_DATABASE);
  if (attachment == nullptr) return std::nullopt;
  const std::string& given = attachment->artifact.name();
  const std::string name = given.empty() ? "the Vela database" : given;
  ASSIGN_OR_RETURN(VelaDatabase database,
                   About(name, ParseAttachment(attachment->content)));
  database.file_name = name;
  return std::optional(std::move(database));
}

}  // namespace fleetprof
