# Makes an unpacked archive of pawl usable through FetchContent and add_subdirectory.
cmake_minimum_required(VERSION 3.19...3.31)
project(pawl LANGUAGES NONE)
include(lib/cmake/pawl/pawlConfig.cmake)
