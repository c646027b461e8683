-- The return that the view sets articles against: 'close-close', 'open-close' or 'paper'.
create or replace temp macro target() as $target
