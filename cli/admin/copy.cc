#include "cli/admin/copy.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "base/table.h"
#include "base/text.h"
#include "fleetprof/v1/copy.pb.h"
#include "storage/engines/open.h"
#include "storage/sql/copy.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kProgressInterval = absl::Seconds(2);

struct Side {
  void AddTo(Command& command, const std::string& name, const char* help) {
    flag = name;
    command.Add(flag, &place, help).Shown("DIR|URL").Required();
    command
        .Add(flag + "-blobs", &blobs,
             "The bucket of that database, if it has one")
        .Shown("s3://BUCKET/PREFIX");
  }

  // A folder's name that has these in it is a mistyped URL.
  bool IsDatabase() const {
    return absl::StrContains(place, ":/") ||
           absl::StrContains(place, "password=");
  }

  absl::StatusOr<std::unique_ptr<sql::Store>> Open(const TempFolder& scratch,
                                                   bool is_source) const {
    return About(
        flag,
        OpenStore({IsDatabase() ? place : "", blobs},
                  {.folder = IsDatabase() ? scratch.path() + "/" + flag : place,
                   .must_exist = is_source,
                   .keep_format = is_source}));
  }

  std::string flag;
  std::string place;
  std::string blobs;
};

std::string DescribeProgress(const sql::CopyProgress& progress) {
  const bool verifying = progress.verified > 0;
  return absl::StrCat(
      verifying ? "Verified " : "Copied ",
      FormatCount(static_cast<double>(
          verifying ? progress.verified : progress.copied + progress.present)),
      " of ", Counted(progress.runs, "run"));
}

absl::StatusOr<v1::CopySummary> Copy(const Side& from, const Side& to) {
  ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Create());
  ASSIGN_OR_RETURN(const auto source, from.Open(scratch, /*is_source=*/true));
  ASSIGN_OR_RETURN(const auto target, to.Open(scratch, /*is_source=*/false));
  absl::Time next_note = absl::InfinitePast();
  const auto report = [&](const sql::CopyProgress& progress) {
    if (absl::Now() >= next_note) {
      PrintNote(DescribeProgress(progress));
      next_note = absl::Now() + kProgressInterval;
    }
    return StopRequested() ? absl::CancelledError("the copy was interrupted")
                           : absl::OkStatus();
  };
  CatchStopSignals();
  const auto done = sql::Copy(*source, *target, report);
  if (absl::IsCancelled(done.status()) || absl::IsUnavailable(done.status())) {
    PrintNote("The same command goes on from here.");
  }
  RETURN_IF_ERROR(done.status());
  v1::CopySummary summary;
  summary.set_run_count(done->runs);
  summary.set_copied_count(done->copied);
  summary.set_present_count(done->present);
  summary.set_verified_count(done->verified);
  summary.set_artifact_count(done->artifacts);
  return summary;
}

Table SummaryTable(const v1::CopySummary& summary) {
  Table table({"runs", "copied", "present", "verified", "artifacts"});
  table.AddRow({Cell::Integer(summary.run_count()),
                Cell::Integer(summary.copied_count()),
                Cell::Integer(summary.present_count()),
                Cell::Integer(summary.verified_count()),
                Cell::Integer(summary.artifact_count())});
  return table;
}

std::string DescribeSummary(const v1::CopySummary& summary) {
  return absl::StrCat("Copied ", Counted(summary.copied_count(), "run"),
                      ", with ", FormatCount(summary.present_count()),
                      " there already. Verified ",
                      Counted(summary.verified_count(), "run"), " and ",
                      Counted(summary.artifact_count(), "artifact"), ".\n");
}

}  // namespace

void AddCopyCommand(Command& admin, ClientFlags& client) {
  Command& command = admin.AddCommand(
      "copy", "Copy a store to another engine and verify it; it can be resumed",
      "fleetprof admin copy --from /var/lib/fleetprof "
      "--to postgres://fleetprof@db/fleetprof --to-blobs s3://profiles/farm");
  auto& from = command.Own<Side>();
  auto& to = command.Own<Side>();
  from.AddTo(command, "--from",
             "A stopped server's data folder, a backup, or postgres://...");
  to.AddTo(command, "--to", "Likewise; it is made if it is missing");
  command.Add("--format", &client.format, "How to print the result")
      .OneOf({"table", "json", "csv"});
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    ASSIGN_OR_RETURN(const v1::CopySummary summary, Copy(from, to));
    RETURN_IF_ERROR(client.Print(
        summary, [&] { return SummaryTable(summary); },
        [&] { return DescribeSummary(summary); }));
    return Exit::kSuccess;
  });
}

}  // namespace fleetprof
