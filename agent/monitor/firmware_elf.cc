#include "agent/monitor/firmware_elf.h"

#include <fcntl.h>
#include <gelf.h>

#include <memory>

#include "base/file.h"
#include "base/status.h"

namespace fleetprof::monitor {
namespace {

constexpr absl::string_view kInfoSymbol = "EventRecorderInfo";

absl::Status CheckHeader(Elf* elf) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) == nullptr) {
    return Invalid(
        "it is not an ELF file; give the firmware's .elf or .axf, not a .bin "
        "or .hex");
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS32 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_machine != EM_ARM) {
    return Invalid(
        "it is not 32-bit little-endian Arm firmware; give the ELF that the "
        "Cortex-M runs");
  }
  if (header.e_type == ET_REL) {
    return Invalid("it is an object file; give the linked firmware");
  }
  return absl::OkStatus();
}

absl::StatusOr<GElf_Sym> FindInfoSymbol(Elf* elf) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr;
       section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr ||
        header.sh_type != SHT_SYMTAB) {
      continue;
    }
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name != nullptr && name == kInfoSymbol &&
          symbol.st_shndx != SHN_UNDEF) {
        return symbol;
      }
    }
    return Invalid("it has no symbol ", kInfoSymbol,
                   ", so this firmware was built without the Event Recorder; "
                   "give the ELF of one that has it");
  }
  return Invalid(
      "it has no symbol table, so it is stripped or cut short; give the "
      "unstripped ELF, or the address of ",
      kInfoSymbol, " with --info-address");
}

absl::StatusOr<RecorderLocation> Locate(Elf* elf) {
  RETURN_IF_ERROR(CheckHeader(elf));
  ASSIGN_OR_RETURN(const GElf_Sym symbol, FindInfoSymbol(elf));
  if (symbol.st_value % 4 != 0) {
    return Invalid("its ", kInfoSymbol, " is not aligned to 4 bytes");
  }
  RecorderLocation location = {.info_address =
                                   static_cast<uint32_t>(symbol.st_value)};
  // A file of debugging information has the address without the bytes.
  Elf_Scn* section = elf_getscn(elf, symbol.st_shndx);
  const Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Shdr header;
  if (data == nullptr || data->d_buf == nullptr ||
      gelf_getshdr(section, &header) == nullptr) {
    return location;
  }
  const uint64_t offset = symbol.st_value - header.sh_addr;
  if (offset > data->d_size || data->d_size - offset < sizeof(RecorderInfo)) {
    return Invalid("its ", kInfoSymbol, " lies outside its section");
  }
  location.expected = event_recorder::Load<RecorderInfo>(
      static_cast<const char*>(data->d_buf) + offset);
  return location;
}

}  // namespace

absl::StatusOr<RecorderLocation> FindRecorder(const std::string& elf_path) {
  ASSIGN_OR_RETURN(const Descriptor file, OpenFile(elf_path, O_RDONLY));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(
      elf_begin(file.get(), ELF_C_READ, nullptr), elf_end);
  ASSIGN_OR_RETURN(RecorderLocation location,
                   About(elf_path, Locate(elf.get())));
  location.elf_path = elf_path;
  return location;
}

}  // namespace fleetprof::monitor
