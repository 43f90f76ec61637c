// Beside the real ETDumpGen, whose headers ExecuTorch does not install;
// docs/reference/executorch.md says how to.

#if __has_include(<executorch/devtools/etdump/etdump_flatcc.h>)

#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/runtime/platform/runtime.h>

#include <chrono>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/file.h"
#include "fleetprof/agent.h"
#include "fleetprof/executorch_tracer.h"
#include "schema/formats/decode.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

namespace et = executorch::runtime;
using executorch::etdump::ETDumpGen;

// What a delegate and an allocator would report.
void Report(et::EventTracer& events) {
  et::runtime_init();
  events.create_event_block("Execute");
  events.track_allocation(events.track_allocator("planned"), 4096);
  const auto whole = events.start_profiling("Method::execute");
  events.set_chain_debug_handle(0, 3);
  const auto call = events.start_profiling("DELEGATE_CALL");
  events.end_profiling_delegate(events.start_profiling_delegate("conv", -1),
                                "meta", 4);
  events.end_profiling_delegate(events.start_profiling_delegate(nullptr, 7),
                                nullptr, 0);
  events.log_profiling_delegate("pool", -1, 10, 20, nullptr, 0);
  events.log_profiling_delegate(nullptr, 8, 20, 30, "x", 1);
  events.end_profiling(call);
  events.end_profiling(whole);
}

absl::StatusOr<Trace> Decode(const void* data, size_t size) {
  return DecodePayload(
      Bytes(std::string(static_cast<const char*>(data), size)));
}

TEST(ETDumpGenTest, TheAdapterDescribesDelegatesAsItDoes) {
  std::vector<uint8_t> memory(1 << 16);
  tracer::Tracer tracer(memory.data(), memory.size(), &ExecuTorchTicks);
  ExecuTorchTracer adapter(tracer);
  Report(adapter);
  const tracer::Dump dump = tracer.Finalize();
  ASSERT_OK_AND_ASSIGN(const Trace ours, Decode(dump.data, dump.size));

  ETDumpGen generator;
  Report(generator);
  const auto result = generator.get_etdump_data();
  const absl::StatusOr<Trace> theirs = Decode(result.buf, result.size);
  std::free(result.buf);
  ASSERT_OK(theirs.status());
  EXPECT_EQ(*ours.layout, *theirs->layout);
}

// Freeing the static buffer would abort, and a sanitizer sees the other leak.
TEST(ETDumpGenTest, AnAgentTakesItsDumpsFromTheHeapOrAStaticBuffer) {
  const auto folder = TempFolder::Create();
  ASSERT_OK(folder.status());
  agent::Agent agent({.spool = folder->path()});
  std::vector<uint8_t> memory(1 << 20);
  ETDumpGen on_heap;
  ETDumpGen in_buffer({memory.data(), memory.size()});
  for (ETDumpGen* generator : {&on_heap, &in_buffer, &on_heap}) {
    Report(*generator);
    EXPECT_TRUE(agent.Submit(*generator));
  }
  EXPECT_EQ(agent.Flush(std::chrono::minutes(1)).spooled, 3);
}

}  // namespace
}  // namespace fleetprof::testing

#endif
