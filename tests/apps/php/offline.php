<?php
// A plugin that keeps the site off the network. It also stops update checks, pingbacks and requests to the site itself.

add_filter('pre_http_request', fn() => new WP_Error('offline', 'This site sends no requests.'));
add_filter('pre_wp_mail', '__return_false');

// Avatars are images on another site, which a crawler would fetch.
add_filter('pre_option_show_avatars', '__return_zero');

// WordPress leaves the port out of a feed's link to itself, which would lead a crawler to port 80.
add_filter('self_link', fn() => home_url($_SERVER['REQUEST_URI']));
