# A user's project. It fetches pawl if FETCH holds FetchContent's arguments, and otherwise finds version WANT.
cmake_minimum_required(VERSION 4.4)
project(user C)

if(FETCH)
  include(FetchContent)
  FetchContent_Declare(pawl ${FETCH})
  FetchContent_MakeAvailable(pawl)
else()
  find_package(pawl ${WANT} REQUIRED)
  find_package(pawl REQUIRED) # As a dependency of the project might.
endif()

if(CMAKE_CROSSCOMPILING)
  add_executable(firmware firmware.c)
  target_link_libraries(firmware PRIVATE pawl::pawl)
else()
  foreach(kind IN ITEMS static shared)
    add_executable(${kind} main.c)
    target_link_libraries(${kind} PRIVATE pawl::${kind})
  endforeach()
endif()
