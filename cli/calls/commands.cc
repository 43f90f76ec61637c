#include "cli/calls/commands.h"

#include <cstdint>
#include <string>
#include <utility>

#include "analysis/calls/calls.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/calls/print.h"
#include "cli/common/target.h"

namespace fleetprof {
namespace {

constexpr int64_t kUnset = -1;
// As many elements as fit on a line of a terminal.
constexpr uint32_t kElementsInTable = 8;

struct CallsFlags {
  std::string target;
  std::string function;
  int64_t call = kUnset;
  int64_t start = 0;
  int64_t limit = 0;
  int64_t elements = kUnset;
  std::string save;
  std::string output;
};

absl::StatusOr<v1::ListCallsResponse> FetchCalls(v1::ListCallsRequest request,
                                                 const ClientFlags& client) {
  if (IsLocal(request.id())) {
    ASSIGN_OR_RETURN(const LoadedRun loaded,
                     LoadTarget(request.id(), {}, client));
    return ListCalls(loaded.run, loaded.payload, request);
  }
  const auto channel = client.Connect();
  v1::ListCallsResponse answer;
  while (true) {
    ASSIGN_OR_RETURN(auto page, channel->Call<v1::ListCallsResponse>(
                                    "Query/ListCalls", request));
    const uint32_t count = page.calls_size();
    for (v1::RecordedCall& call : *page.mutable_calls()) {
      *answer.add_calls() = std::move(call);
    }
    if (!page.has_next_start() || count == request.limit()) {
      page.mutable_calls()->Swap(answer.mutable_calls());
      return page;
    }
    request.set_start(page.next_start());
    if (request.limit() != 0) request.set_limit(request.limit() - count);
  }
}

absl::StatusOr<Exit> PrintCalls(const CallsFlags& flags,
                                const ClientFlags& client) {
  v1::ListCallsRequest request;
  request.set_id(flags.target);
  request.set_function(flags.function);
  request.set_start(flags.call != kUnset ? flags.call : flags.start);
  request.set_limit(flags.call != kUnset ? 1 : flags.limit);
  if (flags.elements != kUnset) {
    request.set_max_elements(flags.elements);
  } else if (client.format == "table") {
    request.set_max_elements(kElementsInTable);
  }
  ASSIGN_OR_RETURN(const auto answer, FetchCalls(request, client));
  for (const std::string& warning : answer.warnings()) PrintWarning(warning);
  if (flags.call >= answer.call_count()) {
    return Invalid("there is no call ", flags.call, ": the recording has ",
                   answer.call_count(), ", counted from 0");
  }
  RETURN_IF_ERROR(client.Print(
      answer, [&] { return CallsTable(answer); },
      [&] { return CallsText(answer); }));
  return answer.calls().empty() && !flags.function.empty() ? Exit::kNoAnswer
                                                           : Exit::kSuccess;
}

absl::StatusOr<Exit> SaveValue(const CallsFlags& flags,
                               const ClientFlags& client) {
  if (flags.call == kUnset || flags.save.empty() || flags.output.empty()) {
    return Invalid(
        "to save a tensor, give all of --call N, --save VALUE and -o FILE");
  }
  ASSIGN_OR_RETURN(const LoadedRun loaded,
                   LoadTarget(flags.target, {}, client));
  RETURN_IF_ERROR(RequireRecording(loaded.run));
  ASSIGN_OR_RETURN(const NpyFile file,
                   CallValueAsNpy(loaded.payload, flags.call, flags.save));
  RETURN_IF_ERROR(WriteFile(flags.output, file.bytes));
  if (!file.note.empty()) PrintWarning(file.note);
  PrintNote(absl::StrCat("saved ", file.type, " to ", flags.output));
  return Exit::kSuccess;
}

}  // namespace

void AddCallsCommands(Command& program, ClientFlags& client) {
  Command& command = program.AddCommand(
      "calls", "List a recording's calls, or save a tensor as .npy",
      "fleetprof calls recording/\n"
      "fleetprof calls recording/ --call 3 --save result0 -o logits.npy");
  auto& flags = command.Own<CallsFlags>();
  command
      .Add("TARGET", &flags.target,
           "A recording's folder, one of its YAML files, or a run id")
      .Required();
  command.Add("--function", &flags.function, "Only calls of this function")
      .Shown("NAME");
  command.Add("--call", &flags.call, "Only this call, counted from 0")
      .InRange(0, UINT32_MAX)
      .Shown("N");
  command.Add("--start", &flags.start, "Begin at this call")
      .InRange(0, UINT32_MAX)
      .Shown("N");
  command.Add("--limit", &flags.limit, "The most calls to list; 0 lists all")
      .InRange(0, UINT32_MAX)
      .Shown("N");
  command
      .Add("--elements", &flags.elements,
           "The most elements to give of a tensor (8 in a table, else 64)")
      .InRange(0, UINT32_MAX)
      .Shown("N");
  command
      .Add("--save", &flags.save,
           "The value of --call to save: arg0, result1 or, in a list, arg2.0")
      .Shown("VALUE");
  command
      .Add("-o,--output", &flags.output, "The .npy file; - is standard output")
      .Shown("FILE");
  client.AddTo(command);
  command.OnRun([&flags, &client]() -> absl::StatusOr<Exit> {
    if (flags.call != kUnset && !flags.function.empty()) {
      return Invalid("--call counts all calls, so it goes without --function");
    }
    return flags.save.empty() && flags.output.empty()
               ? PrintCalls(flags, client)
               : SaveValue(flags, client);
  });
}

}  // namespace fleetprof
