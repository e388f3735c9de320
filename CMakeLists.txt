cmake_minimum_required(VERSION 3.29)
project(tablepub VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
option(CMAKE_COMPILE_WARNING_AS_ERROR "Treat warnings as errors" ON)
# GCC's array-bounds warning misfires inside fmt.
add_compile_options(-Wall -Wextra -Wshadow=local -Wno-missing-field-initializers -Wno-array-bounds)
# With RPATH rather than RUNPATH, the libraries that are loaded later are found too.
add_link_options(-Wl,--as-needed -Wl,--disable-new-dtags)

foreach(package Arrow Parquet CLI11 EXPAT FastFloat fmt GTest hwy LibLZMA nlohmann_json PkgConfig pugixml simdjson simdutf
        Snappy SQLite3 Threads utf8proc ZLIB)
  find_package(${package} REQUIRED)
endforeach()
pkg_check_modules(postgres REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(mysql REQUIRED IMPORTED_TARGET libmariadb)
find_package(protobuf CONFIG REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(network REQUIRED IMPORTED_TARGET libcurl libssh2)
find_package(OpenSSL REQUIRED)
find_package(azure-identity-cpp CONFIG REQUIRED)
find_library(AWS_CORE_LIBRARY aws-cpp-sdk-core REQUIRED)
find_library(AWS_ROLES_LIBRARY aws-cpp-sdk-identity-management REQUIRED)
find_library(AWS_RUNTIME_LIBRARY aws-crt-cpp REQUIRED)
find_library(ORC_LIBRARY orc REQUIRED)
find_file(ZONEINFO zoneinfo PATH_SUFFIXES ../share REQUIRED)
find_library(ICONV_LIBRARY iconv REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)

add_library(common STATIC tools/precompiled.cpp)
target_link_libraries(common PUBLIC Arrow::arrow_shared fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_precompile_headers(common PRIVATE tools/precompiled.h)

# A layer is one folder of src/. It sees only its own headers and those of the layers that it names.
function(add_layer name)
  cmake_parse_arguments(LAYER "" "" "ON;USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  set(view ${CMAKE_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_SOURCE_DIR}/src/${name} ${view}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${view})
  target_link_libraries(${name} PUBLIC common ${LAYER_ON} PRIVATE ${LAYER_USES})
  target_precompile_headers(${name} REUSE_FROM common)
endfunction()

add_layer(core USES utf8proc::utf8proc)
add_layer(drives ON core USES PkgConfig::network OpenSSL::Crypto pugixml::pugixml simdutf::simdutf ${AWS_CORE_LIBRARY}
          ${AWS_ROLES_LIBRARY} ${AWS_RUNTIME_LIBRARY} Azure::azure-identity)
add_layer(formats ON drives USES Parquet::parquet_shared hwy::hwy simdutf::simdutf FastFloat::fast_float ${ICONV_LIBRARY}
          ${ISAL_LIBRARY} simdjson::simdjson EXPAT::EXPAT ${ORC_LIBRARY} protobuf::libprotobuf pugixml::pugixml PkgConfig::zip
          Snappy::snappy LibLZMA::LibLZMA ZLIB::ZLIB)
add_layer(databases ON formats drives USES SQLite3::SQLite3 PkgConfig::postgres PkgConfig::mysql ${CMAKE_DL_LIBS})
add_layer(state ON databases)
add_layer(sources ON formats drives databases)
add_layer(sinks ON formats drives databases)
add_layer(publish ON sources sinks state)
add_layer(cli ON publish USES CLI11::CLI11)
set_property(SOURCE src/cli/command_line.cpp PROPERTY COMPILE_DEFINITIONS TABLEPUB_VERSION="${PROJECT_VERSION}")

add_executable(tablepub src/cli/main.cpp)
target_link_libraries(tablepub PRIVATE cli)
target_compile_definitions(tablepub PRIVATE TABLEPUB_ZONEINFO="${ZONEINFO}")

file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE publish Parquet::parquet_shared hwy::hwy GTest::gtest_main)
target_precompile_headers(unit_tests REUSE_FROM common)

# Only the fuzz preset can link these. Elsewhere they are there for the linter.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
add_custom_target(fuzzers)
foreach(source ${fuzz_sources})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE formats)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
target_link_libraries(fuzz_templates PRIVATE sinks)

add_library(fault_injector MODULE tests/fault_injector.cpp)
target_link_libraries(fault_injector PRIVATE ${CMAKE_DL_LIBS})
