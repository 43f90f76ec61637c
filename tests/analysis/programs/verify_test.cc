#include "analysis/verify/verify.h"

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "analysis/verify/logged.h"
#include "gtest/gtest.h"
#include "rapidjson/document.h"
#include "schema/tensor/difference.h"
#include "tests/analysis/programs/runs.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <typename T>
absl::string_view BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()),
          values.size() * sizeof(T)};
}

template <typename T = float>
v1::Difference Compare(const std::vector<T>& expected,
                       const std::vector<T>& actual,
                       ScalarType type = ScalarType::kFloat,
                       const Tolerance& tolerance = {}) {
  return CompareValues(
      *Tensor::Create(type, {std::ssize(expected)}, BytesOf(expected)),
      *Tensor::Create(type, {std::ssize(actual)}, BytesOf(actual)), tolerance);
}

double Decode(ScalarType type, uint64_t bits) {
  return DecodeElement(type, reinterpret_cast<const char*>(&bits));
}

TEST(TensorTest, EveryTypeDecodesItsExtremes) {
  using enum ScalarType;
  struct Element {
    ScalarType type;
    uint64_t bits;
    double value;
  };
  const std::vector<Element> elements = {{kUint8, 0xff, 255},
                                         {kInt8, 0x80, -128},
                                         {kInt16, 0x8000, -32768},
                                         {kInt32, 0xffffffff, -1},
                                         {kInt64, ~0ULL, -1},
                                         {kBool, 2, 1},
                                         {kQint8, 0xff, -1},
                                         {kQuint8, 0xff, 255},
                                         {kQint32, 0xfffffffe, -2},
                                         {kQuint4x2, 0xf1, 241},
                                         {kQuint2x4, 0xf1, 241},
                                         {kBits16, 0xffff, 65535},
                                         {kUint16, 0xffff, 65535},
                                         {kUint32, 0xffffffff, 4294967295},
                                         {kUint64, 1ULL << 63, 0x1p63},
                                         {kFloat, 0xbfc00000, -1.5},
                                         {kDouble, 0x3ff8ULL << 48, 1.5},
                                         {kHalf, 0x7bff, 65504},
                                         {kHalf, 1, 0x1p-24},
                                         {kHalf, 0xfc00, -kInf},
                                         {kBfloat16, 0xc049, -3.140625},
                                         {kFloat8E5M2, 0x7b, 57344},
                                         {kFloat8E5M2, 0x7c, kInf},
                                         {kFloat8E4M3Fn, 0x7e, 448},
                                         {kFloat8E4M3Fn, 1, 0x1p-9},
                                         {kFloat8E5M2Fnuz, 0x7f, 57344},
                                         {kFloat8E4M3Fnuz, 0xff, -240}};
  for (const Element& element : elements) {
    EXPECT_EQ(Decode(element.type, element.bits), element.value)
        << ScalarTypeName(element.type);
  }
  EXPECT_TRUE(std::isnan(Decode(kHalf, 0x7e00)));
  EXPECT_TRUE(std::isnan(Decode(kFloat8E4M3Fn, 0x7f)));
  EXPECT_TRUE(std::isnan(Decode(kFloat8E5M2Fnuz, 0x80)));
}

TEST(TensorTest, ImpossibleTensorsAreRefused) {
  const std::string data(16, '\0');
  EXPECT_FAILS(Tensor::Create(ScalarType::kFloat, {5}, data), kOutOfRange,
               "needs 20");
  EXPECT_FAILS(Tensor::Create(ScalarType::kFloat, {2}, data, {4}), kOutOfRange,
               "needs 20");
  EXPECT_FAILS(Tensor::Create(ScalarType::kFloat, {-1}, data), kInvalidArgument,
               "impossible");
  EXPECT_FAILS(Tensor::Create(ScalarType::kFloat, {1LL << 40, 1LL << 40}, data),
               kInvalidArgument, "larger than any memory");
}

TEST(DifferenceTest, ElementsArePairedWhateverTheirOrderInMemory) {
  const std::vector<float> rows = {1, 2, 3, 4, 5, 6};
  const std::vector<float> columns = {1, 4, 2, 5, 9, 6};
  const v1::Difference difference = CompareValues(
      *Tensor::Create(ScalarType::kFloat, {2, 3}, BytesOf(rows)),
      *Tensor::Create(ScalarType::kFloat, {2, 3}, BytesOf(columns), {1, 2}));
  EXPECT_EQ(
      DescribeMismatch(difference),
      "1 of 6 elements differs: element 2, which is 9 where 3 is expected");
  EXPECT_TRUE(CompareValues(*Tensor::WithDimOrder(ScalarType::kFloat, {2, 3},
                                                  BytesOf(columns), {1, 0}),
                            *Tensor::Create(ScalarType::kFloat, {2, 3},
                                            BytesOf(columns), {1, 2}))
                  .matches());
}

TEST(DifferenceTest, WhatIsNotFiniteMatchesOnlyItself) {
  const v1::Difference same =
      Compare({kNan, kInf, -kInf, 2}, {kNan, kInf, -kInf, 2});
  EXPECT_TRUE(same.matches());
  EXPECT_EQ(same.mse(), 0);
  EXPECT_EQ(
      Compare({kNan, kInf, 1, kInf}, {-kInf, -kInf, kNan, 1}).mismatch_count(),
      4);
  EXPECT_EQ(Compare({1}, {kNan}).max_absolute_error(), kInf);
}

TEST(DifferenceTest, ToleranceScalesWithTheComputedValue) {
  const Tolerance half = {.relative = 0.5, .absolute = 0};
  EXPECT_TRUE(Compare({1}, {2}, ScalarType::kFloat, half).matches());
  EXPECT_FALSE(Compare({2}, {1}, ScalarType::kFloat, half).matches());
}

TEST(DifferenceTest, IntegersShapesAndTypesMustBeEqual) {
  EXPECT_EQ(Compare<int64_t>({1LL << 60}, {(1LL << 60) + 1}, ScalarType::kInt64)
                .max_absolute_error(),
            1);
  EXPECT_EQ(DescribeMismatch(Compare({1, 2}, {1})),
            "it is float[1] where float[2] is expected");
  EXPECT_FALSE(CompareValues(int64_t{1}, true).matches());
  EXPECT_TRUE(Compare({}, {}).matches());
}

// One inference in which kernel `i` logged `values[i]`, the last being the
// output.
LoadedRun RunThatLogged(const std::vector<std::string>& kernels,
                        const std::vector<float>& values) {
  LoadedRun loaded = RunOfKernels(kernels);
  loaded.trace.debug_buffer = Bytes(std::string(BytesOf(values)));
  for (int32_t i = 0; i < std::ssize(values); ++i) {
    const bool output = i == std::ssize(kernels);
    loaded.trace.values.push_back(
        {.chain = output ? -1 : 0,
         .instruction = i,
         .output = output,
         .value = LoggedTensor{.scalar_type = 6, .offset = 4L * i}});
  }
  return loaded;
}

TEST(VerifyTest, FirstDivergingOperatorIsNamed) {
  const std::vector<std::string> kernels = {"add.out", "mul.out", "relu.out"};
  ASSERT_OK_AND_ASSIGN(
      const auto answer,
      VerifyAgainstRun(RunThatLogged(kernels, {1, 5, 5, 5}),
                       RunThatLogged(kernels, {1, 2, 2, 2}), {}));
  EXPECT_EQ(answer.result(), v1::CHECK_RESULT_FAILED);
  EXPECT_EQ(answer.first_mismatch().name(), "native_call_mul.out");
  EXPECT_EQ(answer.first_mismatch().instruction_id(), 1);
}

TEST(VerifyTest, InstructionsOfUnlikeProgramsAreNotPaired) {
  ASSERT_OK_AND_ASSIGN(
      const auto answer,
      VerifyAgainstRun(
          RunThatLogged({"add.out", "clone.out", "mul.out"}, {1, 1, 2, 2}),
          RunThatLogged({"add.out", "mul.out"}, {1, 2, 2}), {}));
  EXPECT_EQ(answer.result(), v1::CHECK_RESULT_PASSED);
  EXPECT_EQ(answer.blocks(0).values_size(), 2);
  EXPECT_EQ(answer.warnings(0).find("the programs differ: instruction 1"), 0);
}

TEST(VerifyTest, OneTensorLoggedEndlesslyIsRefused) {
  LoadedRun loaded = RunOfKernels({"add.out"});
  loaded.trace.debug_buffer = Bytes(std::string(1 << 20, '\0'));
  loaded.trace.values.assign(
      100,
      {.output = true, .value = LoggedTensor{.sizes = {1 << 20}, .offset = 0}});
  EXPECT_FAILS(VerifyAgainstRun(loaded, loaded, {}), kInvalidArgument,
               "on top of each other");
}

// `expected` is a list of the Inspector's summaries of tensors.
void ExpectSummaries(const std::vector<Computed>& values,
                     const rapidjson::Value& expected) {
  ASSERT_EQ(values.size(), expected.Size());
  for (rapidjson::SizeType i = 0; i < expected.Size(); ++i) {
    const auto& tensor = std::get<Tensor>(values[i].value);
    std::vector<int64_t> sizes;
    for (const auto& size : expected[i]["shape"].GetArray())
      sizes.push_back(size.GetInt64());
    ASSERT_EQ(tensor.sizes(), sizes);
    EXPECT_EQ(ScalarTypeName(tensor.type()),
              absl::StrReplaceAll(expected[i]["dtype"].GetString(),
                                  {{"float32", "float"}}));
    uint64_t at = 0;
    for (const auto& first : expected[i]["first"].GetArray()) {
      EXPECT_EQ(tensor.Element(at++),
                first.IsBool() ? first.GetBool() : first.GetDouble());
    }
    double sum = 0;
    for (at = 0; at < tensor.element_count(); ++at) sum += tensor.Element(at);
    EXPECT_NEAR(sum, expected[i]["sum"].GetDouble(),
                1e-9 * (1 + std::abs(sum)));
  }
}

TEST(VerifyTest, LoggedValuesAreTheInspectors) {
  SKIP_WITHOUT_CORPUS();
  size_t compared = 0;
  for (const std::string& buffer : CorpusFiles("etdump", ".debug.bin")) {
    SCOPED_TRACE(buffer);
    const std::string stem = buffer.substr(0, buffer.rfind(".debug.bin"));
    ASSERT_OK_AND_ASSIGN(const LoadedRun loaded,
                         LoadFile(stem + ".etdp", {buffer}));
    ASSERT_OK_AND_ASSIGN(const LoggedRun run,
                         ReadLogged(loaded, Logged::kEverything, {}));
    rapidjson::Document expected;
    expected.Parse<rapidjson::kParseFullPrecisionFlag>(
        Slurp(stem + ".expected.json").c_str());
    for (const auto& group : expected["event_blocks"].GetArray()) {
      if (std::string(group["name"].GetString()) != "Execute") continue;
      for (const LoggedInference& inference : run.inferences) {
        if (group["bundled_input_index"].GetInt() != inference.test_case)
          continue;
        ExpectSummaries(inference.outputs, group["run_output"]);
        compared += inference.outputs.size();
        for (const auto& event : group["events"].GetArray()) {
          if (std::string(event["name"].GetString()) != "OPERATOR_CALL" ||
              !event.HasMember("debug_data"))
            continue;
          std::vector<Computed> own = inference.intermediates;
          std::erase_if(own, [&](const Computed& value) {
            return event["instruction_id"].GetInt() !=
                   value.source->instruction;
          });
          ExpectSummaries(own, event["debug_data"]);
          compared += own.size();
        }
      }
    }
  }
  EXPECT_GE(compared, 60);
}

}  // namespace
}  // namespace fleetprof::testing
