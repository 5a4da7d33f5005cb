# For FetchContent and add_subdirectory; see docs/c.md. pawl itself is built with make.
cmake_minimum_required(VERSION 4.4)
project(pawl LANGUAGES NONE)
include(bindings/c/cmake/checkout.cmake)
