#ifndef FLEETPROF_TESTS_SCHEMA_NPU_TRUTH_H_
#define FLEETPROF_TESTS_SCHEMA_NPU_TRUTH_H_

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/hex.h"
#include "rapidjson/document.h"
#include "rapidjson/stringbuffer.h"
#include "rapidjson/writer.h"
#include "schema/npu/sample.h"
#include "tests/support/support.h"

// Compares events with the truth files in the corpus's ethos-u/recorder.
namespace fleetprof::testing {

inline std::string RecorderFile(const std::string& name) {
  return Slurp(CorpusPath("ethos-u/recorder/" + name));
}

inline rapidjson::Document Json(const std::string& text) {
  rapidjson::Document json;
  EXPECT_FALSE(json.Parse(text.c_str()).HasParseError()) << text;
  return json;
}

inline std::string Compact(const rapidjson::Value& json) {
  rapidjson::StringBuffer text;
  rapidjson::Writer<rapidjson::StringBuffer> writer(text);
  json.Accept(writer);
  return text.GetString();
}

inline std::string Describe(const event_recorder::Event& event) {
  return absl::StrCat(event.timestamp, " ", event.id,
                      event.from_interrupt ? " interrupt " : " thread ",
                      absl::BytesToHexString(event.data));
}

struct Decoded {
  void Add(const event_recorder::Event& event) {
    events.push_back(Describe(event));
    if (const auto sample = npu::ToSample(event)) {
      npu::AppendJsonLine(*sample, &samples.emplace_back());
    }
  }

  void ExpectToMeet(const rapidjson::Value& truth) const {
    std::vector<std::string> expected;
    for (const rapidjson::Value& event : truth["events"].GetArray()) {
      expected.push_back(
          Describe({.timestamp = event["timestamp"].GetUint64(),
                    .id = static_cast<uint16_t>(event["id"].GetUint()),
                    .from_interrupt = event["irq"].GetBool(),
                    .data = BytesOfHex(event["data"].GetString())}));
    }
    EXPECT_EQ(events, expected);
    ASSERT_EQ(samples.size(), truth["samples"].Size());
    for (rapidjson::SizeType i = 0; i < samples.size(); ++i) {
      EXPECT_EQ(Compact(Json(samples[i])), Compact(truth["samples"][i]));
    }
  }

  std::vector<std::string> events;
  std::vector<std::string> samples;  // JSON lines.
};

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_SCHEMA_NPU_TRUTH_H_
