#include "schema/results/json.h"

#include <rapidjson/document.h>

#include <cmath>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof::results {
namespace {

absl::Status RefuseNumber(absl::string_view key, Json given) {
  constexpr size_t kQuotedCharacters = 40;
  if (!given.exists()) return Invalid("a number is missing for \"", key, "\"");
  return Invalid("\"", key, "\" needs a finite number, not \"",
                 Printable(Shorten(given.Text(), kQuotedCharacters)), "\"");
}

}  // namespace

bool Json::exists() const { return value_ != nullptr && !value_->IsNull(); }

Json Json::operator[](absl::string_view key) const {
  if (!exists() || !value_->IsObject()) return {};
  for (const auto& member : value_->GetObject()) {
    if (Json(member.name).Text() == key) return Json(member.value);
  }
  return {};
}

std::vector<std::pair<absl::string_view, Json>> Json::Members() const {
  std::vector<std::pair<absl::string_view, Json>> members;
  if (!exists() || !value_->IsObject()) return members;
  for (const auto& member : value_->GetObject()) {
    members.emplace_back(Json(member.name).Text(), Json(member.value));
  }
  return members;
}

std::vector<Json> Json::Items() const {
  if (!exists() || !value_->IsArray()) return {};
  return std::vector<Json>(value_->Begin(), value_->End());
}

absl::string_view Json::Text() const {
  if (!exists()) return "";
  if (value_->IsBool()) return value_->GetBool() ? "1" : "0";
  if (!value_->IsString()) return "";
  return {value_->GetString(), value_->GetStringLength()};
}

std::optional<double> Json::Number() const {
  double number = 0;
  if (!exists() || !value_->IsString() || !absl::SimpleAtod(Text(), &number) ||
      !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

absl::StatusOr<double> Json::NumberAt(absl::string_view key) const {
  const Json given = (*this)[key];
  if (const std::optional<double> number = given.Number()) return *number;
  return RefuseNumber(key, given);
}

absl::StatusOr<std::vector<double>> Json::NumbersAt(
    absl::string_view key) const {
  std::vector<double> numbers;
  for (const Json item : (*this)[key].Items()) {
    for (const Json one :
         item.value_->IsArray() ? item.Items() : std::vector{item}) {
      const std::optional<double> number = one.Number();
      if (!number.has_value()) return RefuseNumber(key, one);
      numbers.push_back(*number);
    }
  }
  return numbers;
}

}  // namespace fleetprof::results
