<?php
// Adds a page that has a broken link of each kind, and a sound one beside most. faults.php adds those of its head.
//
// usage: plant-faults.php OUTSIDE_ORIGIN

require ABSPATH . 'wp-load.php';

$outside = $argv[1];
update_option('outside_origin', $outside);

// Otherwise WordPress would take the script and the frame out.
kses_remove_filters();
wp_insert_post([
    'post_type' => 'page',
    'post_status' => 'publish',
    'post_author' => 1,
    'post_title' => 'Links',
    'post_content' => <<<HTML
        <h2 id="pages">Pages</h2>
        <a href="/vanished-page/">A page that is gone</a> <a href="/about/">About us</a>
        <a href="/wp-content/uploads/plan.pdf">The plan</a> <a href="/wp-includes/images/media/text.png">An icon</a>
        <a href="/about/#nowhere">A part that is gone</a> <a href="/about/#content">A part</a>
        <a href="#here">A part of this page that is gone</a> <a href="#pages">A part of this page</a>
        <img src="/wp-content/uploads/shed.png" alt=""> <img src="/wp-includes/images/media/audio.png" alt="">
        <script src="/wp-content/uploads/map.js"></script>
        <iframe src="/wp-content/uploads/map.html"></iframe>
        <h2>Other sites</h2>
        <a href="$outside/gone">Gone</a> <a href="$outside/error">Failing</a> <a href="$outside/sound">Sound</a>
        <a href="$outside/to-gone">Moved and gone</a> <a href="$outside/to-sound">Moved</a>
        <a href="$outside/no-head">Only for GET</a> <a href="http://127.2.0.250:1/">A server that is down</a>
        <img src="$outside/gone.png" alt="">
        HTML,
]);
