# Builds the C library with cargo, and installs it with its headers, a CMake package and a pkg-config file.
cmake_minimum_required(VERSION 3.21)

get_filename_component(workspace "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)
file(STRINGS "${workspace}/Cargo.toml" version REGEX "^version = \"" LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(spirv-fold VERSION ${version} DESCRIPTION "A constant-folding optimizer for SPIR-V" LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(SPIRV_FOLD_CARGO cargo REQUIRED)
set(SPIRV_FOLD_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(SPIRV_FOLD_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

string(REGEX REPLACE "^dev$" debug built "${SPIRV_FOLD_PROFILE}")
set(built "${SPIRV_FOLD_TARGET_DIR}/${built}")
set(shared "${CMAKE_SHARED_LIBRARY_PREFIX}spirv_fold_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(static "${CMAKE_STATIC_LIBRARY_PREFIX}spirv_fold_c${CMAKE_STATIC_LIBRARY_SUFFIX}")

add_custom_target(spirv-fold-cargo ALL
  COMMAND "${SPIRV_FOLD_CARGO}" build --locked --package spirv-fold-capi
          --profile "${SPIRV_FOLD_PROFILE}" --target-dir "${SPIRV_FOLD_TARGET_DIR}"
  WORKING_DIRECTORY "${workspace}"
  USES_TERMINAL VERBATIM)

# What Rust's standard library needs of the system, when it is linked statically.
if(WIN32)
  set(system_libraries ntdll userenv ws2_32 dbghelp)
  set(shared_dir "${CMAKE_INSTALL_BINDIR}")
  install(FILES "${built}/${shared}.lib" TYPE LIB)
else()
  set(system_libraries m pthread ${CMAKE_DL_LIBS})
  set(shared_dir "${CMAKE_INSTALL_LIBDIR}")
endif()
install(PROGRAMS "${built}/${shared}" DESTINATION "${shared_dir}")
install(FILES "${built}/${static}" TYPE LIB)
install(FILES include/spirv_fold.h include/spirv_fold.hpp TYPE INCLUDE)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/spirv-fold")
configure_package_config_file(cmake/spirv-fold-config.cmake.in spirv-fold-config.cmake
  INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR shared_dir)
write_basic_package_version_file(spirv-fold-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/spirv-fold-config.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/spirv-fold-config-version.cmake" DESTINATION "${package_dir}")

# Its paths are relative to itself, so that the prefix can be chosen when installing.
file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN system_libraries " -l" system_flags)
configure_file(cmake/spirv-fold.pc.in spirv-fold.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/spirv-fold.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
