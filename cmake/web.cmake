set(KYANITE_WEB_LICENCES ${PROJECT_BINARY_DIR}/web_licences.txt)

# Builds the web UI, and compiles its files into `target`.
function(kyanite_embed_web target)
  find_program(KYANITE_PYTHON python REQUIRED)
  set(web ${PROJECT_SOURCE_DIR}/web)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/src/*)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/web_files.cc)
  add_custom_command(OUTPUT ${output} ${KYANITE_WEB_LICENCES}
    COMMAND ${KYANITE_PYTHON} -m tools.web --embed ${output} ${KYANITE_WEB_LICENCES}
    DEPENDS ${sources} ${web}/index.html ${web}/package-lock.json ${web}/tsconfig.json ${web}/vite.config.ts
            ${PROJECT_SOURCE_DIR}/tools/web.py
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Building the web UI")
  target_sources(${target} PRIVATE ${output})
endfunction()
