#include "cli/admin/device.h"

#include <string>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "cli/admin/connection.h"
#include "fleetprof/v1/admin.pb.h"

namespace fleetprof {

void AddDeviceCommands(Command& admin, ClientFlags& client) {
  constexpr char kExample[] = "fleetprof admin device retire pixel8-03";
  Command& command =
      admin.AddCommand("device", "Say that devices are out of use", kExample)
          .AddCommand("retire",
                      "End devices' silence alerts until they report again, "
                      "and keep their runs",
                      kExample);
  auto& names = command.Own<std::vector<std::string>>();
  command.Add("NAME", &names, "Their `device` labels").Required();
  auto& connection = AdminConnection::AddTo(command, client);
  command.OnRun([&]() -> absl::StatusOr<Exit> {
    v1::RetireDevicesRequest request;
    for (const std::string& name : names)
      request.add_devices(ToValidUtf8(name));
    ASSIGN_OR_RETURN(
        const auto retired,
        connection.Call<v1::RetireDevicesResponse>("RetireDevices", request));
    RETURN_IF_ERROR(client.Print(retired, [&] {
      Table table({"retired"});
      for (const std::string& name : retired.devices()) table.AddRow({name});
      return table;
    }));
    return Exit::kSuccess;
  });
}

}  // namespace fleetprof
