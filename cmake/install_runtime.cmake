# Runs while installing, with the variables that install.cmake sets: adds what follows from the built program.
cmake_policy(VERSION 3.28...4.3)
set(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

file(RPATH_SET FILE "${root}/bin/kyanite" NEW_RPATH "$ORIGIN/../lib")

# conda-forge's libraries already look for each other in their own folder.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${built}" RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|resolv|rt|util)\\.so")
file(INSTALL ${libraries} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib" FOLLOW_SYMLINK_CHAIN)

execute_process(COMMAND "${python}" -m tools.bundle "${environment}" "${build_folder}" "${root}" ${libraries}
  WORKING_DIRECTORY "${checkout}" COMMAND_ERROR_IS_FATAL ANY)

function(install_completion shell path)
  execute_process(COMMAND "${built}" completion ${shell} OUTPUT_VARIABLE script COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${root}/share/${path}" "${script}")
endfunction()
install_completion(bash bash-completion/completions/kyanite)
install_completion(zsh zsh/site-functions/_kyanite)
install_completion(fish fish/vendor_completions.d/kyanite.fish)
