# Defines pawl::static, pawl::pawl (the same) and, if `shared` is true, pawl::shared.
# They are global, so that the project above a fetched pawl sees them.
function(_pawl_import include_dir library_dir shared)
  add_library(pawl::static STATIC IMPORTED GLOBAL)
  set_target_properties(pawl::static PROPERTIES
    IMPORTED_LOCATION "${library_dir}/libpawl.a"
    INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")
  add_library(pawl::pawl ALIAS pawl::static)
  if(shared)
    add_library(pawl::shared SHARED IMPORTED GLOBAL)
    set_target_properties(pawl::shared PROPERTIES
      IMPORTED_LOCATION "${library_dir}/libpawl.so"
      INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")
  endif()
endfunction()
