# Makes an unpacked archive of pawl usable through FetchContent and add_subdirectory.
cmake_minimum_required(VERSION 4.4)
project(pawl LANGUAGES NONE)
include(lib/cmake/pawl/pawlConfig.cmake)
