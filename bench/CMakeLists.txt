add_executable(exact_edges exact_edges.c)
target_link_libraries(exact_edges PRIVATE skidless_engine)

find_package(Threads REQUIRED)
add_executable(word_count word_count.c)
target_compile_options(word_count PRIVATE -O2 ${SKIDLESS_WARNINGS})
target_link_libraries(word_count PRIVATE Threads::Threads)

add_executable(library_client library_client.c)
target_link_libraries(library_client PRIVATE skidless_options skidless_shared)
