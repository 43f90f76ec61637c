#include "analysis/ops/ops.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "analysis/load_run.h"
#include "analysis/selector.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/cells.h"
#include "cli/common/selection_flags.h"
#include "cli/common/target.h"
#include "cli/fleet/commands.h"
#include "cli/fleet/shared.h"
#include "proto/values.h"
#include "schema/source/label_flags.h"

namespace fleetprof {
namespace {

constexpr int64_t kRowsForAPerson = 30;

std::string SectionTitle(const v1::OperatorSection& section) {
  return TitleLine(
      {FormatLabels(section.labels()), section.model(), section.method(),
       Prefixed("program ", ShortId(section.program_sha256())),
       Prefixed("events ", section.signature()),
       Counted(section.inference_count(), section.phase() == v1::PHASE_FIRST
                                              ? "first inference"
                                              : "steady-state inference")});
}

// A column of text that is drawn only if some row has it.
struct NameColumn {
  const char* heading;
  const std::string& (v1::OperatorSummary::*field)() const;
};

std::string SectionText(const v1::OperatorSection& section,
                        const std::vector<const v1::OperatorSummary*>& rows) {
  const bool numbered =
      std::any_of(rows.begin(), rows.end(),
                  [](const auto* row) { return row->instruction_id() >= 0; });
  std::vector<NameColumn> columns = {{"Backend", &v1::OperatorSummary::backend},
                                     {"Module", &v1::OperatorSummary::module},
                                     {"Source", &v1::OperatorSummary::source}};
  std::erase_if(columns, [&rows](const NameColumn& column) {
    return std::all_of(rows.begin(), rows.end(), [&column](const auto* row) {
      return (row->*column.field)().empty();
    });
  });
  std::vector<std::string> headings = {"#",   "Name", "Share", "Count",
                                       "p50", "p90",  "p99",   "Total"};
  for (const NameColumn& column : columns)
    headings.emplace_back(column.heading);
  if (!numbered) headings.erase(headings.begin());

  Table table(headings);
  const auto add = [&](std::vector<Cell> cells) {
    if (!numbered) cells.erase(cells.begin());
    table.AddRow(std::move(cells));
  };
  for (const v1::OperatorSummary* row : rows) {
    std::vector<Cell> cells = {
        OrDash(row->instruction_id() >= 0, ExactCell(row->instruction_id())),
        row->name(), OrDash(row->has_share(), Cell::Percent(row->share())),
        Cell::Integer(row->count())};
    for (const double value :
         {row->p50(), row->p90(), row->p99(), row->total()}) {
      cells.push_back(ValueCell(value, row->unit()));
    }
    for (const NameColumn& column : columns)
      cells.emplace_back((row->*column.field)());
    add(std::move(cells));
  }
  add({"", "(unattributed)", Cell::Percent(section.unattributed_share()), "",
       "", "", "", ValueCell(section.unattributed(), section.unit())});
  std::string text = SectionTitle(section) + table.ToText();
  if (section.row_count() > rows.size()) {
    absl::StrAppend(&text,
                    Counted(section.row_count() - rows.size(), "more row"),
                    "; --limit 0 shows all\n");
  }
  return text;
}

std::string OperatorsText(const v1::ListOperatorsResponse& answer) {
  std::vector<std::vector<const v1::OperatorSummary*>> rows(
      answer.sections_size());
  for (const v1::OperatorSummary& row : answer.operators()) {
    rows.at(row.section()).push_back(&row);
  }
  std::vector<std::string> sections;
  sections.reserve(rows.size());
  for (int i = 0; i < answer.sections_size(); ++i) {
    sections.push_back(SectionText(answer.sections(i), rows[i]));
  }
  return absl::StrJoin(sections, "\n");
}

Table OperatorsTable(const v1::ListOperatorsRequest& request,
                     const v1::ListOperatorsResponse& answer) {
  std::vector<std::string> headings = {"model",     "method", "program_sha256",
                                       "signature", "phase",  "instruction_id",
                                       "name",      "type",   "backend",
                                       "module",    "source", "unit",
                                       "count",     "p50",    "p90",
                                       "p99",       "total",  "share"};
  for (const std::string& label : request.split_by())
    headings.push_back("label_" + label);
  Table table(headings);
  for (const v1::OperatorSummary& row : answer.operators()) {
    const v1::OperatorSection& section =
        answer.sections().at(static_cast<int>(row.section()));
    std::vector<Cell> cells = {
        section.model(),
        section.method(),
        section.program_sha256(),
        section.signature(),
        PhaseName(section.phase()),
        ExactIf(row.instruction_id() >= 0, row.instruction_id()),
        row.name(),
        row.type(),
        row.backend(),
        row.module(),
        row.source(),
        UnitName(row.unit()),
        ExactCell(row.count()),
        ExactCell(row.p50()),
        ExactCell(row.p90()),
        ExactCell(row.p99()),
        ExactCell(row.total()),
        ExactIf(row.has_share(), row.share())};
    for (const std::string& label : request.split_by()) {
      cells.emplace_back(Label(section.labels(), label));
    }
    table.AddRow(std::move(cells));
  }
  return table;
}

struct OpsFlags {
  std::vector<std::string> paths;
  SelectionFlags selection;
  LabelFlags reading;
  std::string per = "instruction";
  std::vector<std::string> by;
  int64_t limit = kNotGiven;
};

absl::StatusOr<v1::ListOperatorsRequest> OpsRequest(const OpsFlags& flags,
                                                    const ClientFlags& client) {
  v1::ListOperatorsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_selection(), flags.selection.Parse());
  v1::ListOperatorsRequest::Per per = {};
  v1::ListOperatorsRequest::Per_Parse("PER_" + absl::AsciiStrToUpper(flags.per),
                                      &per);
  request.set_per(per);
  for (const std::string& list : flags.by) {
    for (const absl::string_view label :
         absl::StrSplit(list, ',', absl::SkipWhitespace())) {
      request.add_split_by(std::string(absl::StripAsciiWhitespace(label)));
    }
  }
  const int64_t usual = client.format == "table" ? kRowsForAPerson : 0;
  request.set_limit(flags.limit == kNotGiven ? usual : flags.limit);
  return request;
}

absl::StatusOr<v1::ListOperatorsResponse> LocalOperators(
    const v1::ListOperatorsRequest& request, const OpsFlags& flags,
    const RunDescription& description, int* unreadable) {
  if (request.selection().has_since() || request.selection().has_until()) {
    return Invalid("--since and --until are about stored runs, not files");
  }
  ASSIGN_OR_RETURN(const Selector selector,
                   Selector::Parse(request.selection().selector()));
  std::vector<Attachment> attachments;  // The current run's.
  bool matched = false;
  const RunSource runs = [&](const RunVisitor& visit) -> absl::Status {
    const auto take = [&](const LoadedRun& loaded) {
      if (!selector.Matches(loaded.run)) return absl::OkStatus();
      matched = true;
      attachments = loaded.attachments;
      return visit(loaded.view());
    };
    for (const std::string& path : flags.paths) {
      RETURN_IF_ERROR(ForEachLocalRun(path, description, take, unreadable));
    }
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(
      v1::ListOperatorsResponse answer,
      ListOperators(request, runs, [&](const v1::Artifact& artifact) {
        return AmongAttachments(attachments, artifact);
      }));
  if (!matched) {
    answer.add_warnings(selector.matchers.empty()
                            ? "found no run to read"
                            : "no file matches " + selector.ToString());
  }
  return answer;
}

absl::StatusOr<Exit> RunOps(const OpsFlags& flags, const ClientFlags& client) {
  ASSIGN_OR_RETURN(const auto request, OpsRequest(flags, client));
  ASSIGN_OR_RETURN(const RunDescription description, flags.reading.Parse());
  if (flags.paths.empty() && SaysHowToRead(description)) {
    return Invalid(
        "flags that say how to read a file need a FILE or DIR; "
        "`fleetprof attach` adds files to stored runs");
  }
  int unreadable = 0;
  ASSIGN_OR_RETURN(
      const v1::ListOperatorsResponse answer,
      flags.paths.empty()
          ? client.Connect()->Call<v1::ListOperatorsResponse>(
                "Query/ListOperators", request)
          : LocalOperators(request, flags, description, &unreadable));
  ASSIGN_OR_RETURN(
      const Exit exit,
      Present(
          client, answer, answer.operators().empty(),
          [&] { return OperatorsTable(request, answer); }, OperatorsText));
  return unreadable > 0 ? Exit::kError : exit;
}

}  // namespace

void AddOpsCommand(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "ops", "Rank operators by self time over many runs",
      "fleetprof ops --where model=mv2,build=42 --by device_type\n"
      "fleetprof ops --per type --since 7d\n"
      "fleetprof ops dumps/ --per module --attach model.etrecord");
  auto& flags = command.Own<OpsFlags>();
  command
      .Add("PATH", &flags.paths,
           "Local files or folders to read in place of stored runs")
      .Shown("FILE|DIR");
  flags.selection.AddTo(command);
  command.Add("--per", &flags.per, "What one row stands for")
      .OneOf({"instruction", "type", "module", "backend"});
  command.Add("--by", &flags.by, "Keep this label's values apart; repeatable")
      .Shown("LABEL");
  command
      .Add("--limit", &flags.limit,
           "Rows in each section; 0 for all. Default: 30 in a table, else all")
      .InRange(0, kMaxFlagValue)
      .Shown("N");
  flags.reading.AddReadingFlagsTo(command);
  client.AddTo(command);
  command.OnRun([&flags, &client] { return RunOps(flags, client); });
}

}  // namespace fleetprof
