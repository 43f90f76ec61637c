# Firmware for QEMU's Cortex-M55 board. tests/end_to_end/test_tracer.py
# builds and runs it.
cmake_minimum_required(VERSION 3.16)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(tracer_firmware LANGUAGES CXX)

add_compile_options(-mcpu=cortex-m55 -mthumb -Os -ffreestanding
                    -ffunction-sections -fdata-sections -fno-exceptions -fno-rtti
                    -Wall -Wextra -Wconversion -Wno-psabi -Werror)
add_subdirectory(../../../../agent/tracer tracer)

# No start-up files, C++ library or system calls: a use of the heap cannot link.
add_executable(firmware board.cc main.cc)
target_link_options(firmware PRIVATE -mcpu=cortex-m55 -mthumb -nostdlib
                    -T${CMAKE_CURRENT_SOURCE_DIR}/an547.ld LINKER:--gc-sections)
target_link_libraries(firmware PRIVATE fleetprof::tracer c_nano gcc)
