cmake_minimum_required(VERSION 4.4)
project(app C)
add_executable(app main.c)
target_compile_options(app PRIVATE -Wall -Wextra -Wpedantic -Werror)

find_package(pawl 0.1 REQUIRED)
target_link_libraries(app PRIVATE pawl::pawl)
