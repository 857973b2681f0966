<?php
// A plugin that goes with plant-faults.php.

add_action('wp_head', function () {
    if (is_page('links')) {
        echo '<link rel="stylesheet" href="/wp-content/uploads/print.css">';
        echo '<link rel="alternate" hreflang="de" href="/de/verweise/">';
    }
});
add_filter('get_canonical_url', fn($url) => is_page('links') ? home_url('/old-canonical/') : $url);

// WordPress links to its makers' sites, where no test may go.
ob_start(function (string $page): string {
    $outside = get_option('outside_origin');
    return preg_replace('~\b(href|src|action)=(["\'])(https?:)?//[a-z][^"\']*~i', "$1=\${2}$outside/sound", $page);
});

// linkchecker waits between its requests, unless a site says this.
header('LinkChecker: welcome');
