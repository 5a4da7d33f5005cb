# find_package(pawl). Every path is relative to this file, so the prefix can move.
if(TARGET pawl::static)
  return()
endif()

# The real path, because /lib is often a link to /usr/lib while there is no /include.
get_filename_component(_pawl_lib "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
get_filename_component(_pawl_prefix "${_pawl_lib}" DIRECTORY)
set(_pawl_shared FALSE)
if(EXISTS "${_pawl_lib}/libpawl.so")
  set(_pawl_shared TRUE)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/pawlTargets.cmake")
_pawl_import("${_pawl_prefix}/include" "${_pawl_lib}" ${_pawl_shared})
unset(_pawl_lib)
unset(_pawl_prefix)
unset(_pawl_shared)
